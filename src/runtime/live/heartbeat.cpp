#include "runtime/live/heartbeat.hpp"

#include <cassert>

#include <fmt/format.h>

#include "runtime/core/world.hpp"

namespace lockstep::live {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_silence = 15s;
// On a busy machine the first few may all be slow, and a stall would pass for distance.
constexpr int answers_to_trust = 16;

}  // namespace

Heartbeat::Heartbeat(EventLoops& loops, LiveFleet& fleet) : fleet_(fleet) {
  const auto nodes = static_cast<std::size_t>(fleet.deployment.essential_nodes());
  for (std::size_t index = 0; index < std::max(loops.loops(), nodes); ++index)
    probes_.emplace_back(loops, index, fleet, static_cast<int>(index % nodes));
}

void Heartbeat::restart(Duration time_scale) {
  longest_delay_ = longest_delay(time_scale);
  vouched_until_ = due_ = fleet_.world.now();
  stalls_.clear();
}

void Heartbeat::beat() {
  const Duration interval = std::min<Duration>(longest_delay_ / 4, 100ms);
  const Time now = fleet_.world.now();
  due_ = now + interval;
  for (Probe& probe : probes_) {
    if (fleet_.silenced(probe.node)) stop_awaiting(probe);
  }
  if (unanswered_ > 0) {
    if (interval * ++missed_beats_ <= longest_silence) return;
    throw EnvironmentError(
        fmt::format("{} has not answered for {}; was it stopped, or is the machine out of memory?",
                    fleet_.name(std::ranges::find(probes_, true, &Probe::awaited)->node),
                    show_duration(longest_silence)));
  }
  missed_beats_ = 0;
  sent_ = now;
  for (Probe& probe : probes_) {
    if (fleet_.silenced(probe.node)) continue;
    probe.awaited = true;
    ++unanswered_;
    probe.socket.ask({"PING"}, [this, &probe, now](const redis::Reply&) {
      if (now != sent_) return;
      // A restart may have set the clock back since.
      if (const Duration trip = fleet_.world.now() - now; trip > Duration::zero())
        probe.fastest = std::min(probe.fastest, trip);
      probe.answers = std::min(probe.answers + 1, answers_to_trust);
      stop_awaiting(probe);
    });
  }
  // With nobody to ask, this beat at least proves that the harness ran.
  if (unanswered_ == 0) vouch();
}

void Heartbeat::stop_awaiting(Probe& probe) {
  if (std::exchange(probe.awaited, false) && --unanswered_ == 0) vouch();
}

void Heartbeat::vouch() {
  assert(unanswered_ == 0);
  round_trip_ = {};
  for (const Probe& probe : probes_) {
    if (probe.answers == answers_to_trust && probe.fastest != never)
      round_trip_ = std::max(round_trip_, probe.fastest);
  }
  notice_stall(fleet_.world.now());
  // It may have been sent before a restart set the clock back.
  vouched_until_ = std::max(vouched_until_, std::min(sent_, fleet_.world.now()));
}

std::vector<StallSpan> Heartbeat::take_stalls(Time now) {
  notice_stall(now);
  return std::exchange(stalls_, {});
}

void Heartbeat::notice_stall(Time now) {
  // A round vouches for the time when it was sent, and the next one starts when it is back.
  if (now - vouched_until_ <= longest_delay_ + (2 * round_trip_)) return;
  if (stalls_.empty() || stalls_.back().until != vouched_until_) stalls_.push_back({.since = vouched_until_});
  stalls_.back().until = vouched_until_ = now;
}

}  // namespace lockstep::live
