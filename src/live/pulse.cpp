#include "live/pulse.hpp"

#include <fmt/core.h>

namespace lockstep {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_silence = 15s;

}  // namespace

Pulse::Pulse(const World& world, Switchboard& switchboard, const redis::Deployment& deployment)
    : world_(world) {
  for (std::size_t loop = 0; loop < switchboard.loops(); ++loop)
    lines_.emplace_back(switchboard, loop, deployment, 0);
}

void Pulse::restart(Duration span) {
  longest_hitch_ = std::max<Duration>(span / 8, 2ms);
  vouched_until_ = due_ = world_.now();
  stalled_since_.reset();
}

void Pulse::beat() {
  const Duration interval = std::min<Duration>(longest_hitch_ / 4, 100ms);
  const Time sent = world_.now();
  due_ = sent + interval;
  if (unanswered_ > 0) {
    if (interval * ++missed_beats_ <= longest_silence) return;
    throw EnvironmentError(
        fmt::format("the server has not answered for {}; was it stopped, or is the machine out of memory?",
                    show_duration(longest_silence)));
  }
  missed_beats_ = 0;
  unanswered_ = lines_.size();
  for (ControlLine& line : lines_) {
    line.ask({"PING"}, [this, sent](const redis::Reply&) {
      if (--unanswered_ > 0) return;
      notice_stall(world_.now());
      vouched_until_ = std::max(vouched_until_, sent);
    });
  }
}

std::optional<Time> Pulse::take_stall(Time now) {
  notice_stall(now);
  return std::exchange(stalled_since_, std::nullopt);
}

void Pulse::notice_stall(Time now) {
  if (now - vouched_until_ <= longest_hitch_) return;
  if (!stalled_since_) stalled_since_ = vouched_until_;
  vouched_until_ = now;
}

}  // namespace lockstep
