#pragma once

#include "runtime/core/trial_context.hpp"

namespace lockstep::proxy {

// Where coroutines run that begin before the trial, such as those that serve a process while it starts.
// Destroy it before what they use.
class BackgroundTasks {
 public:
  explicit BackgroundTasks(World& its_world);

  // Runs the task up to its first wait, and leaves it running. What it throws ends `run`, or the trial.
  void spawn(Task<> task);
  // Before the trial: returns when the task has ended, and leaves the others as they stand.
  void run(Task<> task);

  Wait sleep(Duration duration) { return owner_.sleep(duration); }
  Wait wait(Signal& signal, Time deadline = never) { return owner_.wait(signal, deadline); }

  World& world;
  TrialContext* context = nullptr;  // the trial's, once it has begun

 private:
  struct DefaultChooser final : Chooser {
    int choose(const Question& /*question*/) override { return 0; }
  };

  Task<> guard(Task<> task, bool ends_run);

  DefaultChooser chooser_;
  Rules rules_;
  TrialContext owner_;  // only owns the coroutines
  std::exception_ptr error_;
  bool done_ = false;
};

}  // namespace lockstep::proxy
