// This module judges histories. A Check sees one trial's events in order, and nothing else of the run, so a
// stored history gets the same verdict as the run that wrote it. A Judge feeds a workload's checks and
// decides which violations are tolerated. The checks here suit every workload; the rest are parts to build
// others from.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <boost/core/noncopyable.hpp>

#include "history/event.hpp"

namespace lockstep::inline check {

// Redis counts whole milliseconds, so every bound on time gives way by this much.
inline constexpr Duration clock_slack = std::chrono::milliseconds(2);

// Stands beside the names of faults, for a stall of the machine.
inline constexpr std::string_view stall_cause = "stall";

// A holder that was still at work after its lease had ended.
struct Overrun {
  Process process{};
  Duration by{};
};

// `since`, `processes` and `keys` decide under which faults it is tolerated, so they cover every call that
// took part in it, and no more.
struct Violation {
  std::string summary;  // plain sentences
  Time since{};         // the start of its earliest call
  Time at{};
  std::vector<Process> processes;
  std::vector<Key> keys;
  std::vector<CallId> calls;  // those whose commands tell the story
  std::int64_t excess = 0;    // by how much a bound was passed, where only the check can tell
  // If it has any, a fault that only costs time must have cost one of these holders enough of it.
  std::vector<Overrun> overruns;
  bool stall_explains = false;  // whatever the Timing of its check
  bool of_waiting = false;      // as all are whose check has Timing::timely_waits
  std::string tolerated_by;     // set by the Judge: the name of a fault, or `stall_cause`
};

enum class Result : std::uint8_t { held, violated, unknown, skipped };
constexpr auto names_of(Result) { return name_list("held", "violated", "unknown", "skipped"); }

// What a check says of one trial apart from its violations, which outrank it.
struct Conclusion {
  Result result = Result::held;
  std::string reason;
  // An `unknown` for want of evidence is outweighed by a trial that held. One that left calls unjudged is
  // not.
  bool unjudged = false;

  static Conclusion held() { return {}; }
  static Conclusion no_evidence(std::string reason) { return {Result::unknown, std::move(reason)}; }
  static Conclusion gave_up(std::string reason) { return {Result::unknown, std::move(reason), true}; }
  static Conclusion skipped(std::string reason) { return {Result::skipped, std::move(reason)}; }
};

// Figures for the report, by names such as "dead_tasks". They add up over trials.
using NamedCounts = std::map<std::string, std::int64_t>;

// Both outlive the check.
struct CheckContext {
  const Header& header;
  const std::function<void(Violation)>& report;
};

// A fold over one trial's events that forgets what is settled. It reports a violation only when no reading
// of the unknown outcomes and of the instants inside calls explains the history. It goes on after one,
// because the first may be tolerated and the next not.
class Check : boost::noncopyable {
 public:
  virtual ~Check() = default;

  virtual void feed(const Event& event) = 0;
  virtual Conclusion finish() = 0;
  virtual void add_counts(NamedCounts& /*counts*/) const {}
};

// A check that is made from its context alone.
class CheckBase : public Check {
 public:
  explicit CheckBase(CheckContext context) : context_(context) {}

 protected:
  CheckContext context_;
  const Rules& rules_ = context_.header.rules;
};

// Whether even sound code breaks a check when the machine stalls.
enum class Timing : std::uint8_t {
  any,           // no
  timely_holds,  // if a holder is kept past its lease, which a fault can do too
  timely_waits,  // if a waiter is kept from asking; the check itself allows for faults
};

struct Scene;
struct Picture;

struct CheckKind {
  std::string_view name;
  std::string_view summary;
  bool required_by_default = false;
  // It judges what a sound run may never show, such as a refusal. Unless it is named, that is no gap.
  bool may_lack_evidence = false;
  Timing timing = Timing::any;
  std::function<std::unique_ptr<Check>(CheckContext)> make;
  // Adds a violation's damage, and whatever else only this check can show, to its picture.
  void (*draw)(const Scene&, Picture&) = nullptr;
};

// Of a call that has items: the first one's.
inline Key key_of(const Call& call) { return call.items.front().key; }

inline bool is_settled(const Event& event) {
  const auto* change = event.as<PhaseChange>();
  return change != nullptr && change->phase == Phase::settled;
}

template <typename Concrete>
std::unique_ptr<Check> make_check(CheckContext context) {
  return std::make_unique<Concrete>(context);
}

}  // namespace lockstep::inline check
