#include "adapter/timer_slack.hpp"

#include <algorithm>

namespace lockstep::adapter {
namespace {

constexpr int punctual_polls = 3;
constexpr int punctual_ticks = 2;
constexpr int idle_ticks_per_span = 16;

}  // namespace

void TimerSlack::note_request(Time now) {
  polls_ = idle_ticks_ = 0;
  last_activity_ = now;
}

void TimerSlack::note_turn(Time now, bool by_timer, bool acted) {
  if (by_timer && !acted) {
    ++idle_ticks_;
    return;
  }
  idle_ticks_ = 0;
  last_activity_ = now;
  if (!by_timer) return;
  if (polls_++ == 0) first_poll_ = now;
  last_poll_ = now;
}

TimerSlack::Window TimerSlack::window(Time timer, Time now, Duration longest_pause) {
  if (timer >= never) return {never, never};
  // A renewal, or a back-off that has grown, is no poll.
  if (timer - last_poll_ >= longest_pause) polls_ = 0;
  Time earliest = std::max(timer, now);
  if (polls_ >= punctual_polls)
    earliest = std::max(earliest, last_poll_ + std::min(longest_pause, last_poll_ - first_poll_));
  if (idle_ticks_ < punctual_ticks) return {earliest, earliest};
  return {earliest, std::max(earliest, now + std::min(span_ / idle_ticks_per_span, now - last_activity_))};
}

}  // namespace lockstep::adapter
