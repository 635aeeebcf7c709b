#pragma once

#include <chrono>

#include "os/descriptor.hpp"

namespace lockstep::live {

// Waits for descriptors and for a deadline, on one thread.
//
// It is bare epoll because Asio tries a read after each reply, which doubles the reads of a run.
class Poller {
 public:
  using Clock = std::chrono::steady_clock;

  // Is told of changes only. It must not destroy a listener from here.
  class Listener {
   public:
    virtual void on_ready(bool hung_up) = 0;

   protected:
    ~Listener() = default;
  };

  Poller();

  void add(int descriptor, Listener& listener);
  void remove(int descriptor);

  // Tells the listeners that are ready. If none is, first waits for one, for `wake`, or until the deadline.
  void wait_until(Clock::time_point deadline);
  // From any thread.
  void wake() const;

  // How long it has waited in all.
  [[nodiscard]] Clock::duration idle_time() const { return idle_time_; }

 private:
  Descriptor epoll_;
  Descriptor alarm_;
  Descriptor wake_up_;
  Clock::time_point alarm_due_ = Clock::time_point::max();
  Clock::duration idle_time_{};
};

}  // namespace lockstep::live
