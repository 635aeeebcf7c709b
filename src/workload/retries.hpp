#pragma once

#include "workload/crew.hpp"

namespace lockstep {

// When to try again in the calm phase. The pauses double, so that the last is over half of `settle`: a
// limiter that charges refused calls too must get a whole window of rest. The last attempt starts after
// `settle`.
class Retries {
 public:
  explicit Retries(Crew& crew)
      : stage_(crew.stage), deadline_(stage_.now() + crew.settle()), pause_(crew.settle() / 14) {}

  // After an attempt that failed; false if it was the last.
  Task<bool> again() {
    if (attempt_start_ >= deadline_) co_return false;
    co_await stage_.sleep(pause_);
    pause_ = 2 * pause_ + Duration(1);
    attempt_start_ = stage_.now();
    co_return true;
  }

 private:
  Stage& stage_;
  Time deadline_;
  Duration pause_;
  Time attempt_start_ = stage_.now();
};

}  // namespace lockstep
