#pragma once

#include "workload/client_pool.hpp"

namespace lockstep::inline workload {

// When to try again while probing. The last attempt starts after the time is up.
class Retries {
 public:
  // At even, short intervals. A pause as long as the TTL would free a key that every attempt keeps alive.
  static Retries steady(ClientPool& pool) { return {pool.context, pool.settle(), pool.settle() / 7, 1}; }
  // The pauses double, so that the last is over half of the time.
  static Retries backing_off(ClientPool& pool, Duration time) {
    return {pool.context, time, pool.settle() / 14, 2};
  }

  // After an attempt that failed; false if it was the last.
  Task<bool> again() {
    if (attempt_start_ >= deadline_) co_return false;
    co_await context_.sleep(pause_);
    pause_ = (growth_ * pause_) + Duration(1);
    attempt_start_ = context_.now();
    co_return true;
  }

 private:
  Retries(TrialContext& context, Duration time, Duration first_pause, int growth)
      : context_(context), deadline_(context.now() + time), pause_(first_pause), growth_(growth) {}

  TrialContext& context_;
  Time deadline_;
  Duration pause_;
  int growth_;
  Time attempt_start_ = context_.now();
};

}  // namespace lockstep::inline workload
