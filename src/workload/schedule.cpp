#include "workload/schedule.hpp"

#include <cmath>

namespace lockstep::inline workload {
namespace {

// Each iteration lies in the middle of its interval, so that none falls on the edge of a step.
std::int64_t iterations_within(Duration length, double iterations_per_s) {
  const double iterations = in_seconds(length) * iterations_per_s;
  return static_cast<std::int64_t>(std::ceil(iterations - 0.5));
}

}  // namespace

Schedule::Schedule(const std::vector<RateStep>& steps, Duration warmup, Time start) {
  std::int64_t first = 0;
  const auto add = [&](double iterations_per_s, Duration length) {
    legs_.push_back({start, iterations_per_s, first, iterations_within(length, iterations_per_s)});
    start += length;
    first += legs_.back().count;
  };
  add(steps.at(0).iterations_per_s, warmup);
  for (const RateStep& step : steps) add(step.iterations_per_s, step.length);
}

std::optional<Schedule::Start> Schedule::claim(Time now) {
  expire(now);
  const Leg& leg = *(std::ranges::upper_bound(legs_, next_, {}, &Leg::first) - 1);
  const std::int64_t place = next_ - leg.first;
  if (place >= leg.count) return std::nullopt;
  ++next_;
  const Duration offset(std::llround((static_cast<double>(place) + 0.5) * 1e9 / leg.iterations_per_s));
  return Start{leg.from + offset, &leg == &legs_.front()};
}

std::int64_t Schedule::offered(Time now) const {
  return std::max<std::int64_t>(planned_before(now) - legs_.front().count, 0);
}

std::int64_t Schedule::dropped(Time now) {
  expire(now);
  return dropped_;
}

std::int64_t Schedule::planned_before(Time time) const {
  if (time <= legs_.front().from) return 0;
  const Leg& leg = *(std::ranges::upper_bound(legs_, time, {}, &Leg::from) - 1);
  return leg.first + std::min(leg.count, iterations_within(time - leg.from, leg.iterations_per_s));
}

void Schedule::expire(Time now) {
  const Leg& measured = legs_.at(1);
  if (now >= measured.from) next_ = std::max(next_, measured.first);
  const std::int64_t oldest = planned_before(now - longest_backlog);
  if (oldest <= next_) return;
  if (now >= measured.from) dropped_ += oldest - next_;
  next_ = oldest;
}

}  // namespace lockstep::inline workload
