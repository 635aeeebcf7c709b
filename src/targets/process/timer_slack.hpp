#pragma once

#include "base/time.hpp"

namespace lockstep::adapter {

// How late a process's timers may fire in `sim`. A trial lasts for many TTLs, in which an idle JVM would tick
// 25,000 times, and a lock that polls every 20 ms would send as many commands.
class TimerSlack {
 public:
  struct Window {
    Time earliest;
    Time latest;  // only while nothing else happens
  };

  explicit TimerSlack(Duration span) : span_(span) {}

  // A request starts it afresh, so that a call's first steps are always on time.
  void note_request(Time now);
  // After a turn for an input.
  void note_input(Time now);
  // After a turn for the timer that was due at `timer`. `acted`: it sent a command.
  void note_timer(Time now, Time timer, bool acted);

  // `longest_pause` is the most that the time between two polls is stretched to.
  [[nodiscard]] Window window(Time timer, Time now, Duration longest_pause) const;

 private:
  Duration span_;
  int polls_ = 0;  // in a row: timers that sent a command, each soon after the last
  Time first_poll_{};
  Time last_poll_{};
  int idle_ticks_ = 0;  // in a row: timers that sent none
  Time last_activity_{};
};

}  // namespace lockstep::adapter
