#include "runtime/core/scheduler.hpp"

#include <cassert>

namespace lockstep::inline runtime {

void Wait::await_suspend(std::coroutine_handle<> waiter) {
  waiter_ = waiter;
  ticket_ = ++scheduler_->tickets_;
  auto& waits = scheduler_->waits_;
  // Most times are timeouts, each later than all before it.
  if (due_ < never) waits.insert(waits.end(), *this);
  if (signal_ != nullptr) signal_->waits_.push_back(*this);
}

void LazyWait::await_suspend(std::coroutine_handle<> waiter) {
  wait_.await_suspend(waiter);
  if (earliest_ < wait_.due_) wait_.scheduler_->lazy_.push_back(*this);
}

void Scheduler::hasten(Time next, Duration lead) {
  for (auto lazy = lazy_.begin(); lazy != lazy_.end();) {
    if (lazy->earliest_ > next) {
      ++lazy;
      continue;
    }
    Wait& wait = lazy->wait_;
    // Or a signal has woken it.
    if (wait.set_base_hook::is_linked()) {
      wait.set_base_hook::unlink();
      wait.due_ = std::max({lazy->earliest_, next - lead, now_});
      waits_.insert(wait);
    }
    lazy = lazy_.erase(lazy);
  }
}

void Scheduler::run_next(Time now) {
  assert(!woken_.empty() || !waits_.empty());
  now_ = now;
  const bool woken_first = !woken_.empty() && (waits_.empty() || woken_.front() < *waits_.begin());
  Wait& first = woken_first ? woken_.front() : *waits_.begin();
  first.set_base_hook::unlink();
  first.list_base_hook::unlink();
  first.waiter_.resume();
}

void Scheduler::restart() {
  now_ = {};
  while (!waits_.empty()) {
    Wait& wait = *waits_.begin();
    wait.set_base_hook::unlink();
    wait.list_base_hook::unlink();
    woken_.push_back(wait);
  }
  for (Wait& wait : woken_) wait.due_ = now_;
}

void Signal::notify() {
  while (!waits_.empty()) {
    Wait& wait = waits_.front();
    waits_.pop_front();
    Scheduler& scheduler = *wait.scheduler_;
    wait.set_base_hook::unlink();
    wait.due_ = scheduler.now_;
    wait.ticket_ = ++scheduler.tickets_;
    scheduler.woken_.push_back(wait);
  }
}

}  // namespace lockstep::inline runtime
