#pragma once

#include <algorithm>
#include <coroutine>

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>

#include "base/time.hpp"

namespace lockstep::inline runtime {

class Scheduler;
class Signal;

using AutoUnlink = boost::intrusive::link_mode<boost::intrusive::auto_unlink>;

// Awaits a time, or a signal before it. Destroying the waiting coroutine cancels it.
class [[nodiscard]] Wait : public boost::intrusive::set_base_hook<AutoUnlink>,
                           public boost::intrusive::list_base_hook<AutoUnlink> {
 public:
  Wait(Scheduler& scheduler, Time due, Signal* signal = nullptr)
      : scheduler_(&scheduler), signal_(signal), due_(due) {}

  [[nodiscard]] bool await_ready() const { return false; }
  void await_suspend(std::coroutine_handle<> waiter);
  void await_resume() const {}

  bool operator<(const Wait& other) const {
    return due_ < other.due_ || (due_ == other.due_ && ticket_ < other.ticket_);
  }

 private:
  friend class Scheduler;
  friend class LazyWait;
  friend class Signal;

  Scheduler* scheduler_;
  Signal* signal_;
  Time due_;
  std::uint64_t ticket_ = 0;  // rises in the order in which waits got their times
  std::coroutine_handle<> waiter_;
};

using LazyHook = boost::intrusive::list_base_hook<AutoUnlink, boost::intrusive::tag<class LazyWait>>;

// In `sim`: awaits any time from `earliest` to `latest`, as late as it can be without anything else happening
// first. So timers that do nothing can be put off and served together.
class [[nodiscard]] LazyWait : public LazyHook {
 public:
  LazyWait(Scheduler& scheduler, Time earliest, Time latest, Signal* signal)
      : wait_(scheduler, latest, signal), earliest_(earliest) {}

  [[nodiscard]] bool await_ready() const { return false; }
  void await_suspend(std::coroutine_handle<> waiter);
  void await_resume() const {}

 private:
  friend class Scheduler;

  Wait wait_;
  Time earliest_;
};

// Who runs when. Coroutines due at the same instant run in the order in which they became due.
class Scheduler {
 public:
  [[nodiscard]] Time next_due() const {
    return std::min(woken_.empty() ? never : woken_.front().due_,
                    waits_.empty() ? never : waits_.begin()->due_);
  }
  // Resumes the first coroutine, at `now`.
  void run_next(Time now);
  // The last instant given to it; a signal's waiters become due then.
  void set_time(Time now) { now_ = now; }
  // The clock was set back to 0. Whoever awaits a time by the old one is due at once.
  void restart();
  // Something happens at `next`: the lazy waits that may end by then do so, `lead` before it if they can.
  void hasten(Time next, Duration lead);

 private:
  friend class Wait;
  friend class LazyWait;
  friend class Signal;

  boost::intrusive::multiset<Wait, boost::intrusive::constant_time_size<false>> waits_;
  // Those that a signal woke. They come in order, which spares most wake-ups the tree.
  boost::intrusive::list<Wait, boost::intrusive::constant_time_size<false>> woken_;
  boost::intrusive::list<LazyWait, boost::intrusive::base_hook<LazyHook>,
                         boost::intrusive::constant_time_size<false>>
      lazy_;
  std::uint64_t tickets_ = 0;
  Time now_{};
};

// Says that something changed. Waiters resume from the scheduler, never inside notify, and look again.
class Signal {
 public:
  void notify();

 private:
  friend class Wait;

  boost::intrusive::list<Wait, boost::intrusive::constant_time_size<false>> waits_;
};

// Closed for as long as anybody holds it closed.
class Gate {
 public:
  void close() { ++holders_; }
  void open() {
    if (--holders_ == 0) opened.notify();
  }
  [[nodiscard]] bool closed() const { return holders_ > 0; }

  Signal opened;

 private:
  int holders_ = 0;
};

}  // namespace lockstep::inline runtime
