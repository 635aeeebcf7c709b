#pragma once

#include "runtime/core/trial_context.hpp"

namespace lockstep::inline runtime {

// A call, and whether any of its commands can still run.
class PendingCall {
 public:
  PendingCall(TrialContext& context, Process process, Call made)
      : call(std::move(made)), context_(context), process_(process) {}

  // A background task, or a request on its way, keeps the call open.
  void retain() { ++open_; }
  void release();
  // The call has ended. Returns whether it lingers.
  bool end();

  const Call call;

 private:
  // Tasks that `setup` spawns are meant to run for good, so nobody should wait for them.
  [[nodiscard]] bool awaited() const { return call.op != Op::setup; }

  TrialContext& context_;
  Process process_;
  int open_ = 0;
  bool ended_ = false;
};

// Counts the commands and sleeps of a call or task. In `sim` one that takes very many steps slows down, or a
// spin lock would need 100,000 commands to get through a 30 s TTL.
struct StepPace {
  // How long the next step is to take.
  Duration step(TrialContext& context, Duration wanted, bool background, bool fault_free);

  int steps_per_time_scale = 100;  // at its slowest, while the calls of the trial still end
  int steps = 0;
  Duration slowed{};     // in all
  Duration mean_step{};  // at full speed
};

// One thread of a client's control: a call in flight, or a background task.
class Strand {
 public:
  Strand(TrialContext& its_context, Actor& its_actor, std::shared_ptr<PendingCall> its_pending,
         Label first_label)
      : context(its_context), actor(its_actor), pending(std::move(its_pending)), label(first_label) {}

  // Wakes the strand from any wait, for good.
  void abandon(Cause cause);
  [[nodiscard]] Cause abandoned() const { return abandoned_; }

  // No coroutine, because every command waits.
  class [[nodiscard]] Pause : public Wait {
   public:
    Pause(Strand& strand, Signal* signal, Time deadline)
        : Wait(strand.context.world.scheduler, deadline, signal), strand_(strand) {
      strand.awaited_ = signal;
    }
    [[nodiscard]] bool await_ready() const { return strand_.abandoned_ != Cause::none; }
    void await_resume() const { strand_.awaited_ = nullptr; }

   private:
    Strand& strand_;
  };

  // Each returns early if the strand is abandoned.
  Pause wait(Signal* signal, Time deadline = never) { return {*this, signal, deadline}; }
  Task<> sleep(Duration duration);
  Task<> until_running();

  Duration paced(Duration wanted) { return pace.step(context, wanted, background, fault_free); }

  TrialContext& context;
  Actor& actor;
  const std::shared_ptr<PendingCall> pending;
  Label label;  // of its next command
  StepPace pace;
  bool background = false;
  bool fault_free = false;  // no fault hits it, and nothing slows it

 private:
  Actor::KeepAlive keep_alive_ = actor.keep_alive;
  Signal alarm_;
  Signal* awaited_ = nullptr;
  Cause abandoned_ = Cause::none;
};

}  // namespace lockstep::inline runtime
