#pragma once

#include <boost/core/noncopyable.hpp>

#include "workload/client.hpp"
#include "workload/iteration.hpp"
#include "workload/stretches.hpp"

namespace lockstep::inline workload {

// Lets the harness stop the contenders between their iterations.
struct Barrier {
  Gate gate;
  int inside = 0;
  Signal emptied;

  // Returns when the caller alone has closed the gate, and every iteration has ended. The caller opens it
  // again.
  Task<> stop(TrialContext* context) {
    co_await context->pass(&gate);
    gate.close();
    while (inside > 0) co_await context->wait(emptied);
  }
};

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

// What is particular to one workload.
class Driver : boost::noncopyable {
 public:
  virtual ~Driver() = default;

  // False if there is nothing to contend for.
  virtual Task<bool> prepare() { co_return true; }
  virtual Task<> take_iteration(Iteration* iteration) = 0;
  // Scales how often clients think, so that a large supply still meets bursts that exceed it.
  [[nodiscard]] virtual double think_share() const { return 1; }
  // In real time, runs beside the contenders, and returns at the latest soon after the recovery phase begins.
  virtual Task<> run_alongside(Barrier* /*barrier*/) { co_return; }
  // In real time: whether the state is used up. The trial then probes, empties it, and calls `begin_round`.
  [[nodiscard]] virtual bool needs_new_round() const { return false; }
  virtual void begin_round() {}

  // Once for each key that is probed, before its first probe.
  virtual Task<> prepare_probe(Iteration* /*iteration*/, Key /*key*/) { co_return; }
  virtual Retries probe_retries(ClientPool& pool) { return Retries::steady(pool); }
  // One attempt of a probe; true if it was served.
  virtual Task<bool> probe(Iteration* iteration, Key key) = 0;
  // After the probes; false if things could not be settled. `prober` is null if no client could be set up.
  virtual Task<bool> conclude(Iteration* /*prober*/) { co_return true; }
};

// `count` keys, from `first` on.
inline Items neighbouring_keys(const Rules& rules, Key first, int count) {
  Items items;
  for (int index = 0; index < count; ++index) {
    items.push_back({Key{(number(first) + index) % static_cast<int>(rules.keys.size())}});
  }
  return items;
}

// Sets up; lets clients contend while faults are injected; then the recovery phase and the final read.
// `stretches` and `verifier` may be null.
void drive_trial(TrialContext& context, const Settings& settings, Target& target, Stretches* stretches,
                 Verifier* verifier = nullptr);

// Sets up, and lets one client run a few iterations.
void drive_dry_run(TrialContext& context, const Settings& settings, Target& target, int iterations);

}  // namespace lockstep::inline workload
