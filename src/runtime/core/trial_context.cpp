#include "runtime/core/trial_context.hpp"

#include <array>

namespace lockstep::inline runtime {

// A coroutine that nobody awaits. It frees itself at its end.
struct TrialContext::Root {
  struct promise_type : RootHook {
    Root get_return_object() {
      handle = std::coroutine_handle<promise_type>::from_promise(*this);
      return {this};
    }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };

  RootHook* hook;
};

TrialContext::TrialContext(World& trial_world, Chooser& trial_chooser, const Rules& trial_rules,
                           Duration command_timeout, Hooks hooks)
    : world(trial_world),
      chooser(trial_chooser),
      rules(trial_rules),
      timeout(command_timeout),
      hooks_(std::move(hooks)) {}

TrialContext::~TrialContext() { drop_coroutines(); }

void TrialContext::drop_coroutines() {
  while (!roots_.empty()) roots_.back().handle.destroy();
}

TrialContext::Root TrialContext::guard(Task<> task, bool ends_trial) {
  try {
    co_await task;
  } catch (...) {
    if (!error_) error_ = std::current_exception();
  }
  done_ = done_ || ends_trial || error_;
}

void TrialContext::start(Task<> task, bool ends_trial) {
  RootHook& root = *guard(std::move(task), ends_trial).hook;
  roots_.push_back(root);
  root.handle.resume();
}

void TrialContext::spawn(Task<> task) { start(std::move(task), false); }

void TrialContext::run(Task<> main) {
  start(std::move(main), true);
  try {
    world.run(done_);
  } catch (...) {
    if (!error_) error_ = std::current_exception();
  }
  drop_coroutines();
  if (error_) std::rethrow_exception(error_);
}

void TrialContext::free_crashed() {
  std::erase_if(actors_,
                [](const auto& actor) { return actor->disposable && actor->keep_alive.use_count() == 1; });
}

Task<> TrialContext::pass(Gate* gate) {
  while (gate->closed()) co_await wait(gate->opened);
}

Task<> TrialContext::sleep_until_recovery(Duration duration) {
  if (!recovering_) co_await wait(recovery_began_, now() + duration);
}

Duration TrialContext::request_delay(Label label, bool fault_free) {
  // Extra hops: enough to let one command, or a whole call, of a rival overtake it.
  constexpr std::array lag_hops = {0, 1, 2, 3, 5, 9, 17, 33};
  constexpr double lag_chance = 0.25;
  const Duration hop = world.hop();
  if (hop == Duration::zero() || fault_free || recovering_) return hop;
  const int lag = chooser.choose({label, topics::lag, lag_hops.size(), lag_chance});
  return hop * (1 + lag_hops.at(static_cast<std::size_t>(lag)));
}

Time TrialContext::record(Process process, Event::Body&& body) {
  const Time time = now();
  for (const auto& [since, until] : world.take_stalls(time))
    hooks_.record({until, Process::harness, Stall{since}});
  hooks_.record({time, process, std::move(body)});
  return time;
}

void TrialContext::begin_recovery() {
  if (recovering_) return;
  recovering_ = true;
  record(Process::harness, PhaseChange{Phase::recovery});
  recovery_began_.notify();
}

}  // namespace lockstep::inline runtime
