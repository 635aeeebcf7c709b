#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/check.hpp"
#include "check/error_origin.hpp"
#include "check/id_map.hpp"
#include "check/party.hpp"
#include "check/suite.hpp"
#include "check/words.hpp"

namespace lockstep::inline check {
namespace {

// An error that quotes a key or an argument may differ every time.
constexpr std::size_t most_errors = 32;
constexpr Duration long_stall = std::chrono::milliseconds(100);
constexpr Duration longest_call = std::chrono::seconds(2);

class NoUnexplainedError final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    if (const auto* done = event.as<Complete>()) {
      completed(event, *done);
    } else if (const auto* task = event.as<TaskFailed>()) {
      if (caught_ && caught_->party.call == task->call && is_mistake(task->cause, task->detail))
        caught_.reset();
      judge(event, {task->call, event.process, event.time}, {.op = Op::setup},
            task->cause == Cause::crash ? "process" : "background task", task->cause, task->detail);
    } else if (const auto* command = event.as<Exchange>()) {
      if (!caught_ && is_lua_mistake(command->reply))
        caught_ = {{command->call, event.process, command->sent}, event.time, command->reply};
    } else if (const auto* fault = event.as<FaultStart>()) {
      note_fault(*fault, event.process);
    } else if (const auto* stall = event.as<Stall>()) {
      stalled_ = true;
      if (event.time - stall->since >= long_stall) last_long_stall_ = event.time;
    } else if (event.as<Crashed>() != nullptr) {
      asked_.erase(event.process);
    }
  }

  Conclusion finish() override {
    report_caught();
    return answered_ ? Conclusion::held() : Conclusion::no_evidence("no call ran to its end");
  }

 private:
  // A script's error that has yet to end a call or a task.
  struct Caught {
    Party party;
    Time at{};
    std::string error;
  };

  static bool is_mistake(Cause cause, const std::string& error) {
    return (cause == Cause::server || cause == Cause::raised) && origin_of_error(error) == ErrorOrigin::code;
  }

  void note_fault(const FaultStart& fault, Process victim) {
    // A wrong clock makes no command fail.
    if (fault.effects.skews_clock) return;
    faulted_ = true;
    if (victim != Process::harness || fault.effects.only_expires_keys) return;
    scripts_lost_ = true;
    servers_hurt_ = servers_hurt_ || !fault.effects.only_flushes_scripts;
  }

  void completed(const Event& event, const Complete& done) {
    answered_ = answered_ || done.outcome != Outcome::info;
    if (done.call.op->hold == OpSpec::Hold::opens) asked_[event.process] = done.started;
    if (caught_ && caught_->party.process == event.process) {
      if (is_mistake(done.cause, done.detail)) caught_.reset();
      report_caught();
    }
    // A `verify` that does not run to its end leaves its own check open.
    if (done.outcome == Outcome::info && (done.call.op != Op::verify || done.cause == Cause::server))
      judge(event, Party::of(event, done), done.call, name_of(done.call.op), done.cause, done.detail);
  }

  // A library may raise an error for a lock that lapsed, which work that is set to outlast it causes too.
  bool may_have_lapsed(const Event& event, const Call& call) {
    const Time* asked = call.op->hold == OpSpec::Hold::closes || call.op->hold == OpSpec::Hold::extends
                            ? asked_.find(event.process)
                            : nullptr;
    // A service's timeouts are far longer than the machine's usual stalls.
    const bool stalled = rules_.of_service ? last_long_stall_ >= event.time - longest_call : stalled_;
    return stalled || (asked != nullptr && event.time - *asked > rules_.time_scale() * 7 / 8);
  }

  // Empty if a fault explains it.
  std::string_view why_unexplained(const Event& event, const Call& call, const std::string& error) {
    switch (origin_of_error(error)) {
      case ErrorOrigin::code:
        return "that no fault can cause";
      case ErrorOrigin::script_cache:
        return scripts_lost_ ? "" : "before any fault had emptied the script cache";
      case ErrorOrigin::server_state:
        return servers_hurt_ ? "" : "before any fault had hit a server";
      case ErrorOrigin::anything:
        break;
    }
    return faulted_ || may_have_lapsed(event, call) ? "" : "before any fault was injected";
  }

  void judge(const Event& event, Party party, const Call& call, std::string_view what, Cause cause,
             const std::string& error) {
    const bool broke_by_itself = cause == Cause::connection && rules_.simulated;
    const bool died_of_mistake = cause == Cause::crash && origin_of_error(error) == ErrorOrigin::code;
    if (cause != Cause::server && cause != Cause::raised && !broke_by_itself && !died_of_mistake) return;
    const std::string_view why = why_unexplained(event, call, error);
    if (why.empty()) return;
    report(party, event.time, keys_of(call), error,
           fmt::format("{} ended on an error{} {}", what, cause == Cause::server ? " from the server" : "",
                       why));
  }

  void report_caught() {
    if (const auto caught = std::exchange(caught_, std::nullopt))
      report(caught->party, caught->at, {}, caught->error,
             "script failed on a Lua error, which the caller caught");
  }

  void report(Party party, Time at, std::vector<Key> keys, const std::string& error,
              const std::string& what) {
    if (errors_.size() == most_errors || !errors_.insert(error).second) return;
    Violation violation =
        violation_at(at, std::move(keys),
                     fmt::format("{}'s {}: {}", clients_text({party.process}, true), what, printable(error)));
    party.join(violation);
    context_.report(std::move(violation));
  }

  std::set<std::string> errors_;
  std::optional<Caught> caught_;
  IdMap<Process, Time> asked_;  // when each client's latest acquire began
  bool faulted_ = false;
  bool scripts_lost_ = false;
  bool servers_hurt_ = false;
  bool stalled_ = false;
  Time last_long_stall_ = -never;
  bool answered_ = false;
};

}  // namespace

CheckKind no_unexplained_error() {
  return {.name = "no-unexplained-error",
          .summary = "No call ends on an error that no injected fault can have caused",
          .required_by_default = true,
          .make = make_check<NoUnexplainedError>};
}

}  // namespace lockstep::inline check
