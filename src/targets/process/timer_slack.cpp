#include "targets/process/timer_slack.hpp"

#include <algorithm>

namespace lockstep::adapter {
namespace {

constexpr int punctual_polls = 3;
constexpr int punctual_ticks = 2;
constexpr int polls_per_span = 16;
constexpr int idle_ticks_per_span = 16;

}  // namespace

void TimerSlack::note_request(Time now) {
  polls_ = 0;
  note_input(now);
}

void TimerSlack::note_input(Time now) {
  idle_ticks_ = 0;
  last_activity_ = now;
}

void TimerSlack::note_timer(Time now, Time timer, bool acted) {
  ++idle_ticks_;
  if (!acted) return;
  note_input(now);
  // A renewal, or a back-off that has grown, is no poll.
  if (timer - last_poll_ >= span_ / polls_per_span) polls_ = 0;
  if (polls_++ == 0) first_poll_ = now;
  last_poll_ = now;
}

TimerSlack::Window TimerSlack::window(Time timer, Time now, Duration longest_pause) const {
  if (timer >= never) return {never, never};
  Time earliest = std::max(timer, now);
  if (polls_ >= punctual_polls)
    earliest = std::max(earliest, last_poll_ + std::min(longest_pause, last_poll_ - first_poll_));
  if (idle_ticks_ < punctual_ticks) return {earliest, earliest};
  return {earliest,
          std::max(earliest, now + std::min(span_ / idle_ticks_per_span, 2 * (now - last_activity_)))};
}

}  // namespace lockstep::adapter
