#include "world/agenda.hpp"

namespace lockstep {

void Wait::await_suspend(std::coroutine_handle<> waiter) {
  waiter_ = waiter;
  if (due_ < never) agenda_->waits_.insert(*this);
  if (signal_ != nullptr) signal_->waits_.push_back(*this);
}

void Agenda::run_next(Time now) {
  now_ = now;
  Wait& first = *waits_.begin();
  waits_.erase(waits_.begin());
  first.list_base_hook::unlink();
  first.waiter_.resume();
}

void Signal::notify() {
  while (!waits_.empty()) {
    Wait& wait = waits_.front();
    waits_.pop_front();
    wait.set_base_hook::unlink();
    wait.due_ = wait.agenda_->now_;
    wait.agenda_->waits_.insert(wait);
  }
}

}  // namespace lockstep
