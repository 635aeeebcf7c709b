#include "report/story_draft.hpp"

#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "history/reported.hpp"
#include "redis/transport/slots.hpp"

namespace lockstep::report {
namespace {

bool sounds_refused(std::string_view reply) { return contains(name_list("nil", "0", "[]"), reply); }

// The reader would take the script's reply for the opposite of what the recipe made of it.
bool contradicts(const Complete& done, std::string_view reply) {
  if (!done.call.op->told_by_result) return false;
  const bool sounds_ok = contains(name_list("OK", "\"OK\"", "1"), reply);
  if (done.outcome == Outcome::ok) return !sounds_ok && reply.starts_with('"');
  return sounds_ok && done.cause == Cause::none;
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

bool changed_data(const Draft& draft) {
  using enum redis::Effect;
  const std::string& reply = draft.command->reply;
  if (draft.effect == none || draft.effect == read || reply.starts_with("ERR") || reply.starts_with("BUSY"))
    return false;
  if (draft.effect == script) return !draft.span->refused;
  const bool answers_value = contains_text(draft.title, "INCR") || draft.title.starts_with("DECR");
  // These count only the members that are new.
  const bool overwrites = draft.effect == write && contains(name_list("HSET", "ZADD"), draft.title);
  return answers_value || overwrites || !sounds_refused(reply);
}

class Drafter {
 public:
  Drafter(const Scene& scene, const StoryScope& scope) : scene_(scene), scope_(scope) {}

  Drafts drafts() {
    for (const Event& event : scene_.events)
      std::visit([&](const auto& body) { add(event, body); }, event.body);
    return std::move(drafts_);
  }

 private:
  [[nodiscard]] Weight weight_of(CallId call) const {
    if (scope_.named(call)) return Weight::named;
    return scope_.matters(call) && !scope_.follows_subjects() ? Weight::context : Weight::aside;
  }

  [[nodiscard]] bool too_late(const Event& event, CallId call, bool background) const {
    return event.time > violation_.at && (background || !scope_.named(call));
  }

  Weight weight_of(const Event& event, const Draft& draft) {
    constexpr int most_audit_commands = 6;
    const Exchange& exchange = *draft.command;
    const CallSpan& span = *draft.span;
    if (too_late(event, exchange.call, exchange.background)) return Weight::aside;
    // A library sets its connections up anew after each that breaks.
    if (exchange.background && is_housekeeping(exchange.words.front())) return Weight::aside;
    if (scope_.follows_subjects()) {
      if (draft.about_subject || (exchange.reply != "QUEUED" && just_reported_.erase(event.process) > 0))
        return Weight::named;
      const bool own = !exchange.background || exchange.reply.starts_with("ERR");
      return own && scope_.named(exchange.call) ? Weight::context : Weight::aside;
    }
    const Weight weight = weight_of(exchange.call);
    if (span.call->op == Op::verify) {
      // An audit may read every order, which would crowd out the orders themselves.
      const bool on_topic = !scope_.focused() || scope_.subjects().empty() || draft.about_subject;
      return weight > Weight::aside && on_topic && ++audit_commands_ <= most_audit_commands ? weight
                                                                                            : Weight::aside;
    }
    // A probe meets no rival, so its last command says all that there is to say.
    if (weight > Weight::aside && span.call->probe && span.plain_success && &event != span.last_command)
      return Weight::aside;
    return draft.about_subject ? Weight::named : weight;
  }

  void add(const Event& event, const Exchange& exchange) {
    const CallSpan* span = scope_.span_of(exchange.call);
    if (span == nullptr || exchange.words.empty() || event.time > scope_.last_named()) return;
    const std::vector<std::string>& words = exchange.words;
    Draft draft{.line = {.kind = StoryLine::Kind::command, .time = event.time, .process = event.process},
                .span = span,
                .command = &exchange,
                .about_subject = scope_.mentions_subject(exchange)};
    draft.weight = weight_of(event, draft);
    begun_ = begun_ || draft.weight > Weight::aside;
    if (!begun_) return;
    draft.to_declared_server = words.size() > 3 && words[1].starts_with('#') && words[3].starts_with("byte");
    draft.title = draft.to_declared_server ? "requests to " + words.front() : redis::command_title(words);
    draft.key = draft.to_declared_server ? words.data() : redis::routing_key(words);
    draft.effect = draft.to_declared_server ? redis::Effect::none : redis::effect_of(words);
    draft.changed = changed_data(draft);
    if (!exchange.background) last_reply_[event.process] = &exchange;
    if (merge_script_miss(draft)) return;
    const auto index = static_cast<std::size_t>(&event - scene_.events.data());
    if (scene_.remarks != nullptr && scene_.remarks->contains(index))
      draft.line.reply += "  (" + scene_.remarks->at(index) + ")";
    drafts_.push_back(std::move(draft));
  }

  // Sending a script's text after a miss is routine, so the miss is only a remark on the script's own line.
  // Returns whether this command was the SCRIPT LOAD in between.
  bool merge_script_miss(Draft& draft) {
    constexpr std::size_t quoted_sha_size = 42;
    const Process process = draft.line.process;
    const bool loads = draft.title == "SCRIPT LOAD" && draft.command->reply.size() == quoted_sha_size;
    const auto miss = script_misses_.extract(process);
    if (draft.command->reply.starts_with("NOSCRIPT")) script_misses_[process] = drafts_.size();
    if (miss && (loads || draft.title == "EVAL")) {
      drafts_[miss.mapped()].merged = true;
      reloaded_.insert(process);
      if (loads) return true;
    }
    if (draft.effect == redis::Effect::script && reloaded_.erase(process) > 0)
      draft.line.reply = "  (after NOSCRIPT)";
    return false;
  }

  void add(const Event& event, const StoreAccess& access) {
    if (too_late(event, access.call, access.background) || !scope_.matters(access.call)) return;
    std::vector<std::string> words = {std::string(name_of(access.kind)), access.key};
    const bool sets = access.kind == StoreAccess::Kind::set;
    if (sets) words.push_back(access.value.value_or("nil"));
    const std::string reply = access.value ? '"' + shortened_value(*access.value) + '"' : "nil";
    const CallSpan* span = scope_.span_of(access.call);
    drafts_.push_back({.line = {StoryLine::Kind::command, event.time, event.process,
                                op_of(*span, access.background), show_command(words), sets ? "OK" : reply},
                       .weight = scope_.named(access.call) ? Weight::named : Weight::context,
                       .span = span,
                       .title = words.front()});
  }

  // A fault of a whole process is recorded for each of its clients in a row, and told once.
  void add(const Event& event, const FaultStart& fault) {
    if (event.time > violation_.at || scope_.end_of(fault) == Time::min()) return;
    const bool matters = scope_.matters(event, fault);
    Draft* told = drafts_.empty() ? nullptr : &drafts_.back();
    if (is_share(fault.id) && told != nullptr && told->fault != nullptr &&
        injection_of(told->fault->id) == injection_of(fault.id)) {
      if (matters && scope_.involves(event.process)) {
        told->sharers.push_back(event.process);
        told->weight = Weight::context;
      }
      return;
    }
    drafts_.push_back({.line = {StoryLine::Kind::fault, event.time, event.process, "",
                                fault.name + (fault.detail.empty() ? "" : ", " + fault.detail)},
                       .weight = matters ? Weight::context : Weight::aside,
                       .fault = &fault});
  }

  void add(const Event& event, const Complete& done) {
    const Call& call = done.call;
    const Exchange* last = std::exchange(last_reply_[event.process], nullptr);
    if (!scope_.matters(call.id) || too_late(event, call.id, false)) return;
    const auto tell = [&](const std::string& what) { note(event, call.id, call.op->name + (" " + what)); };
    const std::string_view reply = last == nullptr ? std::string_view() : last->reply;
    const std::string_view name = last == nullptr ? std::string_view() : last->words.front();
    if (name.starts_with("EVAL") && contradicts(done, reply)) {
      tell(done.outcome == Outcome::ok ? "returns true" : "returns false or nothing");
    } else if (call.op->declared_in_lua && done.cause == Cause::none) {
      note(event, call.id, call.op->label(call) + ending_of(done));
    } else if (done.outcome == Outcome::ok && name == "EXEC" && reply == "nil") {
      tell("succeeds, although its transaction did not run");
    } else if (done.outcome == Outcome::fail && done.cause == Cause::none && event.time == violation_.at &&
               scope_.named(call.id) && !sounds_refused(reply) && !reply.starts_with("HTTP")) {
      tell("is refused");
    }
    if (done.cause == Cause::gave_up) tell("gives up: " + done.detail);
    if (done.cause == Cause::cancel && done.detail.empty()) tell("is cancelled");
    if (done.cause == Cause::stuck) tell("has still not ended");
    if (done.outcome == Outcome::info && !done.detail.empty())
      tell("ends unknown" + (done.cause == Cause::server ? "" : ": " + done.detail));
  }

  void add(const Event& event, const Received& received) {
    if (received.message.starts_with("HTTP ")) last_reply_.erase(event.process);
    if (event.time <= violation_.at && scope_.matters(received.call))
      note(event, received.call, "receives " + received.message);
  }

  void add(const Event& event, const TaskFailed& failed) {
    if (event.time <= violation_.at && scope_.matters(failed.call))
      note(event, failed.call, "a task ends on an error: " + failed.detail);
  }

  void add(const Event& event, const Lost& /*lost*/) {
    const bool in_window = event.time >= violation_.since && event.time <= violation_.at;
    if (in_window && scope_.involves(event.process)) {
      note(event, "notices that its lock is gone",
           contains(violation_.processes, event.process) ? Weight::named : Weight::context);
    }
  }

  void add(const Event& event, const Note& /*note*/) {
    const auto reported = Reported::of(event);
    if (!reported || event.time > violation_.at) return;
    const bool own = scope_.subjects().contains(subject_text(*reported->spec->about, reported->subject));
    if (!own && (scope_.follows_subjects() || !scope_.matters(reported->call))) return;
    if (reported->spec->success) just_reported_.insert(event.process);
    const bool leased = Reported::is_leased(*reported->spec);
    note(event,
         "reports " + reported->text() + (leased ? ", leased until " + show_time(reported->until) : ""),
         own ? Weight::named : Weight::context);
  }

  void add(const Event& event, const Stall& stall) {
    if (event.time >= violation_.since && stall.since <= violation_.at) {
      note(event, "the machine stalled for " + show_duration(event.time - stall.since),
           violation_.tolerated_by == stall_cause ? Weight::telling : Weight::context);
    }
  }

  void add(const Event& /*event*/, const auto& /*body*/) {}

  void note(const Event& event, std::string text, Weight weight) {
    drafts_.push_back(
        {.line = {StoryLine::Kind::note, event.time, event.process, "", std::move(text)}, .weight = weight});
  }

  void note(const Event& event, CallId call, std::string text) {
    const bool own = scope_.named(call) && !scope_.follows_subjects();
    note(event, std::move(text), own ? Weight::named : Weight::context);
    drafts_.back().span = scope_.span_of(call);
  }

  const Scene& scene_;
  const Violation& violation_ = scene_.violation;
  const StoryScope& scope_;
  Drafts drafts_;
  std::set<Process> just_reported_;  // a success, which their next command passes on to Redis
  std::map<Process, const Exchange*> last_reply_;
  std::map<Process, std::size_t> script_misses_;  // the draft of each one's last command, if that missed
  std::set<Process> reloaded_;
  int audit_commands_ = 0;
  bool begun_ = false;  // what comes before the first command that matters is no part of the story
};

}  // namespace

const std::string* member_read_by(const Draft& draft) {
  const bool one = contains(name_list("HGET", "HEXISTS", "ZSCORE", "SISMEMBER"), draft.title);
  return one && draft.command->words.size() > 2 ? &draft.command->words[2] : nullptr;
}

std::set<std::string_view> members_read_by_named(const Drafts& drafts) {
  std::set<std::string_view> members;
  for (const Draft& draft : drafts) {
    if (const std::string* member = draft.weight >= Weight::named ? member_read_by(draft) : nullptr)
      members.insert(*member);
  }
  return members;
}

bool changes_only_what_it_names(const Draft& draft) {
  return contains(name_list("HSET", "HSETNX", "HINCRBY", "HDEL", "ZADD", "ZINCRBY", "ZREM", "SADD", "SREM"),
                  draft.title);
}

Drafts drafts_of(const Scene& scene, const StoryScope& scope) {
  Drafts drafts = Drafter(scene, scope).drafts();
  std::erase_if(drafts, [](const Draft& draft) { return draft.merged; });
  const auto matters = [](const Draft& draft) { return draft.weight > Weight::aside; };
  drafts.erase(drafts.begin(), std::ranges::find_if(drafts, matters));
  return drafts;
}

}  // namespace lockstep::report
