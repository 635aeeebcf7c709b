#include <map>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "history/event.hpp"
#include "history/has_subject.hpp"
#include "history/reported.hpp"
#include "report/witness.hpp"

namespace lockstep::report {
namespace {

constexpr std::size_t most_lines = 40;
constexpr int most_audit_commands = 6;
// Beside the calls that a finding of `verify` names:
constexpr std::size_t most_other_lines = 12;
constexpr int most_later_faults = 3;
constexpr std::size_t quoted_sha_size = 42;

struct CallSpan {
  const Call* call = nullptr;
  Process process{};
  Time started{};
  Time ended = never;
  bool refused = false;
  bool plain_success = false;  // its result says all
  const Event* last_command = nullptr;
};

// The reader would take the script's reply for the opposite of what the recipe made of it.
bool contradicts(const Complete& done, std::string_view reply) {
  if (!done.call.op->told_by_result) return false;
  const bool sounds_ok = contains(name_list("OK", "\"OK\"", "1"), reply);
  if (done.outcome == Outcome::ok) return !sounds_ok && reply.starts_with('"');
  return sounds_ok && done.cause == Cause::none;
}

// A retry may carry the time, as a word of 13 digits.
std::string without_times(const std::string& command) {
  constexpr std::size_t digits_of_time = 13;
  std::string kept;
  for (const auto word : std::views::split(command, ' ')) {
    const std::string_view text(word.begin(), word.end());
    if (text.size() != digits_of_time || !parse_integer(text)) kept += text;
    kept += ' ';
  }
  return kept;
}

std::string shortened_value(const std::string& text) {
  constexpr std::size_t longest = 80;
  return base::shortened(text, longest);
}

std::string ending_of(const Complete& done) {
  if (done.outcome != Outcome::ok) return " is refused";
  if (done.call.op->returns != OpSpec::Returns::any) return " succeeds";
  return " returns " + (done.answer.text.empty() ? "nothing" : shortened_value(done.answer.text));
}

std::string subject_of(const Reported& reported) {
  return subject_text(*reported.spec->about, reported.subject);
}

class StoryWriter {
 public:
  StoryWriter(std::span<const Event> events, const Violation& violation, StoryStyle style)
      : events_(events), violation_(violation), style_(style) {
    for (const Event& event : events) survey(event);
    find_focus();
    for (const auto& [id, span] : calls_) {
      if (matters(id)) involved_.insert(span.process);
    }
    for (const CallId id : violation.calls) {
      const auto span = calls_.find(id);
      const Call* call = span == calls_.end() ? nullptr : span->second.call;
      if (subjects_.empty() && call != nullptr && call->subject != 0 && call->op != Op::verify)
        subjects_.insert(subject_text(call->op, call->subject));
    }
    involved_.insert(violation.processes.begin(), violation.processes.end());
  }

  Story tell() {
    for (const Event& event : events_) {
      std::visit([&](const auto& body) { add(event, body); }, event.body);
    }
    return shortened();
  }

 private:
  struct Draft {
    StoryLine line;
    bool essential = false;
  };

  void survey(const Event& event) {
    if (const auto* invoke = event.as<Invoke>()) {
      calls_[invoke->call.id] = {&invoke->call, event.process, event.time};
      has_workers_ = has_workers_ || !invoke->call.op->worker_for.empty();
      if (event.time > violation_.at) late_.insert(invoke->call.id);
    } else if (const auto* done = event.as<Complete>()) {
      CallSpan& span = calls_[done->call.id];
      span = {&done->call,
              event.process,
              done->started,
              event.time,
              done->outcome == Outcome::fail,
              done->call.op->told_by_result && done->outcome == Outcome::ok,
              span.last_command};
      if (const auto cut = cut_at_.extract(event.process)) note_if_resent(event, *done, cut.mapped());
    } else if (const auto* start = event.as<FaultStart>()) {
      if (start->effects.cuts_connection && !is_share(start->id)) cut_at_[event.process] = event.time;
    } else if (const auto* exchange = event.as<Exchange>()) {
      if (const auto span = calls_.find(exchange->call); span != calls_.end())
        span->second.last_command = &event;
    } else if (const auto* end = event.as<FaultEnd>()) {
      fault_ends_[end->id] = end->missed ? Time::min() : event.time;
    } else if (const auto reported = Reported::of(event)) {
      has_workers_ = true;
      if (event.time == violation_.at && contains(violation_.calls, reported->call))
        subjects_.insert(subject_of(*reported));
    }
  }

  // A finding of `verify` that names calls says which of a whole round's matter.
  void find_focus() {
    std::vector<const CallSpan*> spans;
    for (const CallId id : violation_.calls) {
      if (const auto span = calls_.find(id); span != calls_.end()) spans.push_back(&span->second);
    }
    if (std::erase_if(spans, [](const CallSpan* span) { return span->call->op == Op::verify; }) == 0) return;
    for (const CallSpan* span : spans) {
      auto& [from, to] = focus_.try_emplace(span->process, span->started, span->ended).first->second;
      from = std::min(from, span->started);
      to = std::max(to, span->ended);
    }
    if (focused()) resent_.clear();
  }

  [[nodiscard]] bool focused() const { return !focus_.empty(); }

  [[nodiscard]] bool overlaps_focus(Time from, Time to) const {
    return std::ranges::any_of(std::views::values(focus_), [&](const std::pair<Time, Time>& time) {
      return from <= time.second && to >= time.first;
    });
  }

  // A connection that was cut before the call began was that of another call.
  [[nodiscard]] bool hits_focus(const Event& event, const FaultStart& fault, Time ended) {
    if (event.process == Process::harness)
      return overlaps_focus(event.time, ended) || ++later_faults_ <= most_later_faults;
    const auto time = focus_.find(event.process);
    return time != focus_.end() && event.time <= time->second.second &&
           (fault.effects.cuts_connection ? event.time : ended) >= time->second.first;
  }

  [[nodiscard]] bool mentions_focus(const Exchange& exchange) const {
    return std::ranges::any_of(exchange.words, [&](const std::string& word) {
      return subjects_.empty() || has_subject(word, *subjects_.begin());
    });
  }

  // A call that lost its connection and yet knows its outcome has tried again, which no check can see.
  void note_if_resent(const Event& event, const Complete& done, Time cut) {
    constexpr std::size_t most_resent = 3;
    const bool in_time = cut >= done.started && event.time >= violation_.since && cut <= violation_.at;
    if (in_time && done.outcome != Outcome::info && touches_its_keys(done.call) &&
        resent_.size() < most_resent)
      resent_.push_back(done.call.id);
  }

  [[nodiscard]] bool touches_its_keys(const Call& call) const {
    return std::ranges::any_of(call.items,
                               [&](const Item& item) { return contains(violation_.keys, item.key); });
  }

  [[nodiscard]] bool named(CallId id) const {
    return contains(violation_.calls, id) || contains(resent_, id);
  }

  [[nodiscard]] bool matters(CallId id) const {
    const auto found = calls_.find(id);
    if (found == calls_.end()) return false;
    if (named(id)) return true;
    const CallSpan& span = found->second;
    // A workload's own probe may write, or keep an entry alive.
    const bool idle_probe = span.call->probe && (span.refused || !span.call->op->declared_in_lua);
    if (idle_probe || span.process == Process::harness || late_.contains(id)) return false;
    if (style_ == StoryStyle::whole) return true;
    if (focused() && !overlaps_focus(span.started, span.ended)) return false;
    return !span.refused && span.ended >= violation_.since && touches_its_keys(*span.call);
  }

  // A worker's commands belong to its client's latest call, whatever they are about. So where there are
  // workers, the story follows the violation's subject instead.
  [[nodiscard]] bool follows_subjects() const { return has_workers_ && !subjects_.empty(); }

  enum class Weight : std::uint8_t { none, optional, essential };
  Weight weigh(const Event& event, const Exchange& exchange) {
    if (!follows_subjects()) {
      if (!matters(exchange.call)) return Weight::none;
      return named(exchange.call) ? Weight::essential : Weight::optional;
    }
    if (!calls_.contains(exchange.call)) return Weight::none;
    if (exchange.reply != "QUEUED" && just_reported_.erase(event.process) > 0) return Weight::essential;
    for (const std::string& subject : subjects_) {
      const auto has_it = [&](const std::string& text) { return has_subject(text, subject); };
      if (contains(exchange.words, subject)) return Weight::essential;
      if (exchange.reply != "QUEUED" &&
          (has_it(exchange.reply) || std::ranges::any_of(exchange.words, has_it)))
        return Weight::essential;
    }
    const bool own = !exchange.background || exchange.reply.starts_with("ERR");
    return own && named(exchange.call) ? Weight::optional : Weight::none;
  }

  void add(const Event& event, const Exchange& exchange) {
    const bool after = event.time > violation_.at && (exchange.background || !named(exchange.call));
    const Weight weight = after || exchange.words.empty() ? Weight::none : weigh(event, exchange);
    if (weight == Weight::none) return;
    // A library sets its connections up anew after each that breaks.
    if (exchange.background && is_housekeeping(exchange.words.front())) return;
    // A probe meets no rival, so its last command says all that there is to say.
    const CallSpan& span = calls_.at(exchange.call);
    if (span.call->probe && span.plain_success && &event != span.last_command) return;
    // An audit may read every order, which would crowd out the orders themselves.
    if (span.call->op == Op::verify &&
        ((focused() && !mentions_focus(exchange)) || ++audit_commands_ > most_audit_commands))
      return;
    if (!exchange.background)
      last_script_reply_[event.process] = exchange.words.front().starts_with("EVAL") ? exchange.reply : "";
    // The fallback after a miss in the script cache is routine, so the miss is left out, and so is a mere
    // load.
    const bool loads = exchange.words.front() == "SCRIPT" && exchange.reply.size() == quoted_sha_size;
    if ((loads || exchange.words.front() == "EVAL") && drop_script_miss(event.process) && loads) return;
    const std::string op(exchange.background ? "task" : name_of(span.call->op));
    const std::string node = exchange.node == 0 ? "" : fmt::format("node {}: ", exchange.node);
    draft({StoryLine::Kind::command, event.time, event.process, op, node + show_command(exchange.words),
           exchange.reply},
          weight == Weight::essential);
  }

  void add(const Event& event, const StoreAccess& access) {
    const bool after = event.time > violation_.at && (access.background || !named(access.call));
    if (after || !matters(access.call)) return;
    std::vector<std::string> words = {std::string(name_of(access.kind)), access.key};
    const bool sets = access.kind == StoreAccess::Kind::set;
    if (sets) words.push_back(access.value.value_or("nil"));
    const std::string reply = access.value ? '"' + shortened_value(*access.value) + '"' : "nil";
    draft({StoryLine::Kind::command, event.time, event.process,
           std::string(access.background ? "task" : name_of(calls_.at(access.call).call->op)),
           show_command(words), sets ? "OK" : reply},
          named(access.call));
  }

  // If that was the client's last command.
  bool drop_script_miss(Process process) {
    const auto previous =
        std::ranges::find(drafts_.rbegin(), drafts_.rend(), std::pair(process, StoryLine::Kind::command),
                          [](const Draft& draft) { return std::pair(draft.line.process, draft.line.kind); });
    if (previous == drafts_.rend() || !previous->line.reply.starts_with("NOSCRIPT")) return false;
    drafts_.erase(std::next(previous).base());
    return true;
  }

  void add(const Event& event, const FaultStart& fault) {
    const auto end = fault_ends_.find(fault.id);
    const Time ended = end == fault_ends_.end() ? never : end->second;
    if (event.time > violation_.at || ended == Time::min()) return;
    const bool on_its_keys =
        fault.keys.empty() || std::ranges::find_first_of(fault.keys, violation_.keys) != fault.keys.end();
    const bool near = ended >= violation_.since &&
                      (event.process == Process::harness ? on_its_keys : involved_.contains(event.process));
    if (style_ == StoryStyle::around && (!near || (focused() && !hits_focus(event, fault, ended)))) return;
    // A fault of a whole process is told once, and again for each of two rivals.
    const auto injection = static_cast<std::uint32_t>(number(fault.id));
    const bool told = std::exchange(last_injection_, injection) == injection;
    const bool rival = violation_.processes.size() <= 2 && contains(violation_.processes, event.process);
    if (is_share(fault.id) && told && !rival) return;
    draft({StoryLine::Kind::fault, event.time, event.process, "",
           fault.name + (fault.detail.empty() ? "" : ", " + fault.detail)},
          has_workers_ || event.process == Process::harness || contains(violation_.processes, event.process));
  }

  void add(const Event& event, const Complete& done) {
    if (!matters(done.call.id) || (event.time > violation_.at && !named(done.call.id))) return;
    const bool essential = focused() && named(done.call.id);
    if (contradicts(done, std::exchange(last_script_reply_[event.process], ""))) {
      note(event,
           fmt::format("{} returns {}", name_of(done.call.op),
                       done.outcome == Outcome::ok ? "true" : "false or nothing"),
           essential);
    }
    if (done.call.op->declared_in_lua && done.cause == Cause::none) {
      draft({StoryLine::Kind::note, event.time, event.process, "",
             done.call.op->label(done.call) + ending_of(done)},
            named(done.call.id));
    }
    if (done.cause == Cause::gave_up)
      note(event, fmt::format("{} gives up: {}", name_of(done.call.op), done.detail), essential);
    if (done.cause == Cause::stuck) note(event, fmt::format("{} has still not ended", name_of(done.call.op)));
    if (done.outcome == Outcome::info && !done.detail.empty()) {
      note(event,
           fmt::format("{} ends unknown{}", name_of(done.call.op),
                       done.cause == Cause::server ? "" : ": " + done.detail),
           essential);
    }
  }

  void add(const Event& event, const Received& received) {
    if (received.message.starts_with("HTTP ")) last_script_reply_.erase(event.process);
    if (event.time <= violation_.at && matters(received.call)) note(event, "receives " + received.message);
  }

  void add(const Event& event, const TaskFailed& failed) {
    if (event.time <= violation_.at && matters(failed.call))
      note(event, "a task ends on an error: " + failed.detail);
  }

  void add(const Event& event, const Lost& /*lost*/) {
    const bool in_window = event.time >= violation_.since && event.time <= violation_.at;
    if (in_window && involved_.contains(event.process)) note(event, "notices that its lock is gone");
  }

  void add(const Event& event, const Note& /*note*/) {
    const auto reported = Reported::of(event);
    if (!reported || event.time > violation_.at) return;
    const bool essential = subjects_.contains(subject_of(*reported));
    if (!essential && (follows_subjects() || !matters(reported->call))) return;
    if (reported->spec->success) just_reported_.insert(event.process);
    const bool leased = Reported::is_leased(*reported->spec);
    draft({StoryLine::Kind::note, event.time, event.process, "",
           "reports " + reported->text() + (leased ? ", leased until " + show_time(reported->until) : "")},
          essential);
  }

  void add(const Event& event, const Stall& stall) {
    if (event.time >= violation_.since && stall.since <= violation_.at) {
      note(event, "the machine stalled for " + show_duration(event.time - stall.since));
    }
  }

  void add(const Event& /*event*/, const auto& /*body*/) {}

  void note(const Event& event, std::string text, bool essential = false) {
    draft({StoryLine::Kind::note, event.time, event.process, "", std::move(text)}, essential);
  }

  static bool repeats_first(const Draft& first, const Draft& again) {
    return first.line.process == again.line.process && first.line.reply == again.line.reply &&
           again.line.repeats == StoryLine().repeats &&
           without_times(first.line.text) == without_times(again.line.text);
  }

  void draft(StoryLine line, bool essential) {
    drafts_.push_back({std::move(line), essential});
    // A retry may be one command, or a pair such as an attempt and its undoing.
    for (const std::ptrdiff_t period : {1, 2}) {
      if (std::ssize(drafts_) < 2 * period) return;
      const auto latest = drafts_.end() - period;
      if (!std::equal(latest - period, latest, latest, repeats_first)) continue;
      std::for_each(latest - period, latest, [](Draft& first) { ++first.line.repeats; });
      drafts_.erase(latest, drafts_.end());
      return;
    }
  }

  // Lines of other calls go first, the earliest first; then the middle of the rest.
  Story shortened() {
    Story story;
    std::size_t excess = drafts_.size() - std::min(drafts_.size(), most_lines);
    const auto others = static_cast<std::size_t>(std::ranges::count(drafts_, false, &Draft::essential));
    if (focused() && style_ == StoryStyle::around && (excess > 0 || others > most_other_lines))
      excess = std::max(excess, others);
    story.omitted = static_cast<int>(excess);
    for (Draft& draft : drafts_) {
      if (excess > 0 && !draft.essential) {
        --excess;
      } else {
        story.lines.push_back(std::move(draft.line));
      }
    }
    // The fault that hit a named call is the point of its story.
    for (std::size_t at = most_lines / 4; focused() && excess > 0 && at < story.lines.size();) {
      if (story.lines[at].kind == StoryLine::Kind::fault) {
        ++at;
      } else {
        story.lines.erase(story.lines.begin() + static_cast<std::ptrdiff_t>(at));
        --excess;
      }
    }
    if (excess > 0) {
      const auto middle = story.lines.begin() + most_lines / 4;
      story.lines.erase(middle, middle + static_cast<std::ptrdiff_t>(excess));
    }
    return story;
  }

  std::span<const Event> events_;
  const Violation& violation_;
  StoryStyle style_;
  std::map<CallId, CallSpan> calls_;
  std::set<CallId> late_;  // begun after the violation
  std::map<FaultId, Time> fault_ends_;
  std::map<Process, Time> cut_at_;
  std::vector<CallId> resent_;
  std::set<Process> involved_;
  std::map<Process, std::pair<Time, Time>> focus_;  // from each client's first named call to its last
  int later_faults_ = 0;
  std::set<std::string> subjects_;   // of the report that proves the violation, or of its first call
  std::set<Process> just_reported_;  // a success, which their next command passes on to Redis
  bool has_workers_ = false;
  std::vector<Draft> drafts_;
  std::map<Process, std::string> last_script_reply_;
  int audit_commands_ = 0;
  std::optional<std::uint32_t> last_injection_;
};

}  // namespace

Story tell(std::span<const Event> events, const Violation& violation, StoryStyle style) {
  return StoryWriter(events, violation, style).tell();
}

}  // namespace lockstep::report
