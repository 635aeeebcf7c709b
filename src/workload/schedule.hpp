#pragma once

#include "workload/settings.hpp"

namespace lockstep::inline workload {

// When the iterations of an open loop are to start: evenly, whatever became of the earlier ones. The backlog
// is only a place in that plan, so it costs no memory.
class Schedule {
 public:
  // An iteration that has waited this long for a client is dropped.
  static constexpr Duration longest_backlog = std::chrono::seconds(10);

  struct Start {
    Time planned{};
    bool warm_up = false;
  };

  // The warm-up comes first, at the first step's rate, and leaves no backlog behind.
  Schedule(const std::vector<RateStep>& steps, Duration warmup, Time start);

  // The earliest iteration that nobody has, which may lie ahead; nothing after the last.
  std::optional<Start> claim(Time now);
  // These two count the iterations after the warm-up, up to now.
  [[nodiscard]] std::int64_t offered(Time now) const;
  std::int64_t dropped(Time now);

 private:
  struct Leg {
    Time from{};
    double iterations_per_s = 0;
    std::int64_t first = 0;  // of its iterations, which are numbered through all legs
    std::int64_t count = 0;
  };

  [[nodiscard]] std::int64_t planned_before(Time time) const;
  void expire(Time now);

  std::vector<Leg> legs_;  // the first is the warm-up, which may be empty
  std::int64_t next_ = 0;
  std::int64_t dropped_ = 0;
};

}  // namespace lockstep::inline workload
