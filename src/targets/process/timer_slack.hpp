#pragma once

#include <algorithm>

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

  explicit TimerSlack(Duration time_scale) : time_scale_(time_scale) {}

  // A request starts it afresh, so that a call's first steps are always on time.
  void note_request(Time now) {
    polls_ = 0;
    note_input(now);
  }

  // After a step for an input.
  void note_input(Time now) {
    idle_ticks_ = 0;
    last_activity_ = now;
  }

  // About how many polls were left out by firing this one only now.
  [[nodiscard]] std::int64_t polls_skipped(Time now, Time timer) const {
    if (polls_ < punctual_polls || now == timer) return 0;
    return 1 + ((now - timer) / std::max<Duration>(timer - last_poll_, std::chrono::milliseconds(1)));
  }

  // After a step for the timer that was due at `timer`. `acted`: it sent a command.
  void note_timer(Time now, Time timer, bool acted) {
    ++idle_ticks_;
    if (!acted) return;
    note_input(now);
    // A renewal, or a back-off that has grown, is no poll.
    if (timer - last_poll_ >= time_scale_ / polls_per_time_scale) polls_ = 0;
    if (polls_++ == 0) first_poll_ = now;
    last_poll_ = now;
  }

  // `longest_pause` is the most that the time between two polls is stretched to.
  [[nodiscard]] Window window(Time timer, Time now, Duration longest_pause) const {
    if (timer >= never) return {never, never};
    Time earliest = std::max(timer, now);
    if (polls_ >= punctual_polls)
      earliest = std::max(earliest, last_poll_ + std::min(longest_pause, last_poll_ - first_poll_));
    if (idle_ticks_ < punctual_ticks) return {earliest, earliest};
    return {earliest, std::max(earliest, now + std::min(time_scale_ / ticks_per_time_scale,
                                                        2 * (now - last_activity_)))};
  }

 private:
  static constexpr int punctual_polls = 3;
  static constexpr int punctual_ticks = 2;
  static constexpr int polls_per_time_scale = 16;
  static constexpr int ticks_per_time_scale = 16;

  Duration time_scale_;
  int polls_ = 0;  // in a row: timers that sent a command, each soon after the last
  Time first_poll_{};
  Time last_poll_{};
  int idle_ticks_ = 0;  // in a row: timers that sent none
  Time last_activity_{};
};

}  // namespace lockstep::adapter
