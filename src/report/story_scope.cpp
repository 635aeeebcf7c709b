#include "report/story_scope.hpp"

#include <ranges>

#include "history/has_subject.hpp"
#include "history/reported.hpp"

namespace lockstep::report {

bool has_word(std::string_view text, const std::string& subject) {
  for (std::size_t at = text.find(subject); at != std::string_view::npos; at = text.find(subject, at + 1)) {
    const bool numeric = subject.find_first_of(digits) == 0;
    const auto before = static_cast<unsigned char>(at > 0 ? text[at - 1] : ' ');
    const bool joined = (numeric ? std::isalnum(before) : std::isalpha(before)) != 0;
    if (!joined && has_subject(text.substr(at, subject.size() + 1), subject)) return true;
  }
  return false;
}

StoryScope::StoryScope(std::span<const Event> events, const Violation& violation, bool whole)
    : violation_(violation), whole_(whole) {
  for (const Event& event : events) survey(event);
  only_probes_ = std::ranges::none_of(std::views::values(calls_), [&](const CallSpan& span) {
    return !span.call->probe && span.call->op != Op::setup && span.process != Process::harness &&
           touches_its_keys(*span.call);
  });
  find_focus();
  for (const auto& [id, span] : calls_) {
    if (matters(id)) involved_.insert(span.process);
  }
  for (const CallId id : violation.calls) {
    const CallSpan* span = span_of(id);
    if (span != nullptr) last_named_ = std::max(last_named_, span->ended);
    if (span == nullptr || span->call->subject == 0 || span->call->op == Op::verify) continue;
    // Of a few calls each subject counts, so that a stale release brings its grant along.
    if (subjects_.empty() || (!names_many() && !has_workers_ && !focused()))
      subjects_.insert(subject_text(span->call->op, span->call->subject));
  }
  involved_.insert(violation.processes.begin(), violation.processes.end());
  for (const auto& [id, span] : calls_) {
    if (span.call->subject != 0 && subjects_.contains(subject_text(span.call->op, span.call->subject)))
      on_subject_since_.try_emplace(span.process, span.started);
  }
}

void StoryScope::survey(const Event& event) {
  if (const auto* invoke = event.as<Invoke>()) {
    calls_[invoke->call.id] = {&invoke->call, event.process, event.time};
    has_workers_ = has_workers_ || !invoke->call.op->worker_for.empty();
  } else if (const auto* done = event.as<Complete>()) {
    CallSpan& span = calls_[done->call.id];
    span = {&done->call,
            event.process,
            done->started,
            event.time,
            done->outcome == Outcome::fail,
            done->outcome == Outcome::info,
            done->call.op->told_by_result && done->outcome == Outcome::ok,
            span.last_command};
    if (const auto cut = cuts_.extract(event.process)) note_if_cut(event, *done, *cut.mapped());
  } else if (const auto* start = event.as<FaultStart>()) {
    if (start->effects.cuts_connection && !is_share(start->id)) cuts_[event.process] = &event;
  } else if (const auto* exchange = event.as<Exchange>()) {
    const auto span = calls_.find(exchange->call);
    if (span != calls_.end() && !exchange->background) span->second.last_command = &event;
  } else if (const auto* end = event.as<FaultEnd>()) {
    fault_ends_[end->id] = end->missed ? Time::min() : event.time;
  } else if (const auto reported = Reported::of(event)) {
    has_workers_ = true;
    if (event.time == violation_.at && contains(violation_.calls, reported->call))
      subjects_.insert(subject_text(*reported->spec->about, reported->subject));
  }
}

// A call that lost its connection and yet claims to know its outcome has tried again, or has guessed.
void StoryScope::note_if_cut(const Event& event, const Complete& done, const Event& cut) {
  constexpr std::size_t most_calls = 3;
  const bool in_time =
      cut.time >= done.started && event.time >= violation_.since && cut.time <= violation_.at;
  if (!in_time || done.outcome == Outcome::info || !touches_its_keys(done.call) ||
      cut_calls_.size() == most_calls)
    return;
  cut_calls_.push_back(done.call.id);
  const Event* last = calls_.at(done.call.id).last_command;
  (last != nullptr && last > &cut ? any_resent_ : any_guessed_) = true;
}

void StoryScope::find_focus() {
  std::vector<const CallSpan*> spans;
  for (const CallId id : violation_.calls) {
    if (const CallSpan* span = span_of(id)) spans.push_back(span);
  }
  if (std::erase_if(spans, [](const CallSpan* span) { return span->call->op == Op::verify; }) == 0) return;
  for (const CallSpan* span : spans) {
    auto& [from, to] = focus_.try_emplace(span->process, span->started, span->ended).first->second;
    from = std::min(from, span->started);
    to = std::max(to, span->ended);
  }
  if (focused()) cut_calls_.clear();
}

bool StoryScope::overlaps_focus(Time from, Time to) const {
  return std::ranges::any_of(std::views::values(focus_), [&](const std::pair<Time, Time>& time) {
    return from <= time.second && to >= time.first;
  });
}

bool StoryScope::touches_its_keys(const Call& call) const {
  return std::ranges::any_of(call.items,
                             [&](const Item& item) { return contains(violation_.keys, item.key); });
}

const CallSpan* StoryScope::span_of(CallId id) const {
  const auto found = calls_.find(id);
  return found == calls_.end() ? nullptr : &found->second;
}

bool StoryScope::named(CallId id) const { return contains(violation_.calls, id) || contains(cut_calls_, id); }

bool StoryScope::matters(CallId id) const {
  const CallSpan* span = span_of(id);
  if (span == nullptr) return false;
  if (named(id)) return true;
  const bool telling_probe = only_probes_ && span->call->probe && touches_its_keys(*span->call);
  // A workload's own probe may write, or keep an entry alive.
  const bool idle_probe =
      span->call->probe && !telling_probe && (span->refused || !span->call->op->declared_in_lua);
  if (idle_probe || span->process == Process::harness || span->started > violation_.at) return false;
  if (whole_ || telling_probe) return true;
  if (focused() && !overlaps_focus(span->started, span->ended)) return false;
  return span->ended >= violation_.since && touches_its_keys(*span->call);
}

Time StoryScope::end_of(const FaultStart& fault) const {
  const auto end = fault_ends_.find(fault.id);
  return end == fault_ends_.end() ? never : end->second;
}

bool StoryScope::matters(const Event& event, const FaultStart& fault) const {
  // Such a call may have begun, and met its fault, before the violation's own.
  const auto hit = [&](CallId id) {
    const CallSpan& span = calls_.at(id);
    return span.process == event.process && span.started <= event.time && event.time <= span.ended;
  };
  if (whole_ || std::ranges::any_of(cut_calls_, hit)) return true;
  const Time ended = end_of(fault);
  const auto since = on_subject_since_.find(event.process);
  if (ended < violation_.since && (since == on_subject_since_.end() || ended < since->second)) return false;
  if (event.process == Process::harness)
    return fault.keys.empty() || std::ranges::find_first_of(fault.keys, violation_.keys) != fault.keys.end();
  if (!focused()) return involves(event.process);
  // A connection that was cut before the call began was that of another call.
  const auto time = focus_.find(event.process);
  return time != focus_.end() && event.time <= time->second.second &&
         (fault.effects.cuts_connection ? event.time : ended) >= time->second.first;
}

bool StoryScope::mentions_subject(const Exchange& exchange) const {
  return std::ranges::any_of(subjects_, [&](const std::string& subject) {
    const auto has_it = [&](const std::string& text) { return has_word(text, subject); };
    return contains(exchange.words, subject) ||
           (exchange.reply != "QUEUED" &&
            (has_it(exchange.reply) || std::ranges::any_of(exchange.words, has_it)));
  });
}

}  // namespace lockstep::report
