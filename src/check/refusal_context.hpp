#pragma once

#include "check/fault_hits.hpp"
#include "check/lingering.hpp"
#include "check/party.hpp"
#include "check/per_key.hpp"

namespace lockstep::inline check {

// Tells which failed calls claim that something was not available.
class RefusalTest {
 public:
  void feed(const Event& event);

  // For the call that has just been fed. A reason, such as "contention", claims nothing, unless the call ran
  // alone and before any fault: then nothing else can have stood in its way.
  [[nodiscard]] bool is_refusal(const Complete& done) const {
    return done.outcome == Outcome::fail &&
           (done.cause == Cause::none || (!disturbed_ && alone_ == done.call.id));
  }

 private:
  std::int64_t running_ = 0;
  std::optional<CallId> alone_;
  bool disturbed_ = false;
};

// Completes the violation of a refusal that ended with this cause.
void explain_reason(Violation& violation, Cause cause);

// Follows the calls that a fault hit. Code that swallows an error, or sends a command again, may have left
// more behind than such a call's outcome tells.
class HitCalls {
 public:
  explicit HitCalls(const Rules& rules) : keys_(rules) {}

  void feed(const Event& event);
  // Names the latest of them on this key, if its commands could still run at `since`.
  void join(Violation& violation, Key key, Time since);

 private:
  struct OnKey {
    Party latest;
    Time quiet = -never;
    Party latest_lingering;
    int lingering = 0;
  };
  struct Hit {
    Party party;
    Items items;
  };

  FaultHits hits_;
  PerKey<OnKey> keys_;
  Lingering<Hit> lingering_;
};

}  // namespace lockstep::inline check
