#pragma once

#include <map>
#include <string>
#include <vector>

#include <boost/core/noncopyable.hpp>

#include "check/check.hpp"

namespace lockstep::inline check {

// Tells whether a trial asked for more than there was: without that, a pass proves nothing.
class Demand : boost::noncopyable {
 public:
  virtual ~Demand() = default;

  // Whether this event takes demand above supply.
  virtual bool feed(const Rules& rules, const Event& event) = 0;

 protected:
  // Probes do not count.
  static const Call* invoked(const Event& event) {
    const auto* invoke = event.as<Invoke>();
    return invoke != nullptr && !invoke->call.probe ? &invoke->call : nullptr;
  }
  static const Complete* completed(const Event& event) {
    const auto* done = event.as<Complete>();
    return done != nullptr && !done->call.probe ? done : nullptr;
  }
};

struct Symptoms;

// All that judges one workload.
struct CheckSuite {
  std::vector<CheckKind> kinds;  // in the order in which reports show them
  std::unique_ptr<Demand> (*demand)(const Rules&) = nullptr;
  // Why a run in which demand never exceeded supply is inconclusive, and what helps.
  std::string_view low_demand;
  // Lets the checks share their work, and takes those that need no more events off the list.
  void (*share)(std::vector<Check*>&) = [](std::vector<Check*>&) {};
  // One sentence on what usually fixes a violation like this one. Empty if it fits no known pattern.
  std::string (*usual_fix)(const Symptoms&) = nullptr;

  [[nodiscard]] const CheckKind* find(std::string_view name) const {
    const auto found = std::ranges::find(kinds, name, &CheckKind::name);
    return found == kinds.end() ? nullptr : &*found;
  }
};

// Whether a success leaves no other client served.
using OneAtATime = bool (*)(const Rules&);

// The checks of every workload. What "surely available" means depends on the workload, so it brings that one.
CheckKind progress(OneAtATime one_at_a_time = [](const Rules&) { return true; });
CheckKind no_unexplained_error();
CheckKind verify();
inline CheckKind no_false_refusal(std::unique_ptr<Check> (*make)(CheckContext)) {
  return {.name = "no-false-refusal",
          .summary = "Nothing is refused that was surely available during the whole call",
          .required_by_default = true,
          .may_lack_evidence = true,
          .make = make};
}

// A base of the checks that read the history through a Tracker, such as Holds. Each works alone, but side by
// side one tracker can serve them all: after `first.lead(other)`, feeding `other` does nothing, and its
// listener hears from `first`.
template <typename Tracker>
class Tracking {
 public:
  virtual ~Tracking() = default;
  virtual Tracker& tracker() = 0;
};

// The checks must then be fed in this order.
template <typename Tracker>
void share(const std::vector<Check*>& checks) {
  Tracker* first = nullptr;
  for (Check* check : checks) {
    auto* tracking = dynamic_cast<Tracking<Tracker>*>(check);
    if (tracking == nullptr) continue;
    if (first == nullptr) {
      first = &tracking->tracker();
    } else {
      first->lead(tracking->tracker());
    }
  }
}

inline constexpr std::string_view refusals_check = "no-false-refusal";

// Which checks decide a verdict, and under which faults their violations are tolerated.
struct Policy {
  std::vector<std::string> required;
  // Those of `required` that the user named, for which `skipped` is inconclusive.
  std::vector<std::string> named;
  std::map<std::string, std::vector<std::string>, std::less<>> tolerate;  // check -> faults
  // check -> what lets it break: a file and line, a flag, or "default"
  std::map<std::string, std::string, std::less<>> sources;
  // `refusals_check` is required only by default, and its entry in `tolerate` is not the user's.
  bool refusals_tolerated_by_default = false;
};

}  // namespace lockstep::inline check
