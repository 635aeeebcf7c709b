#pragma once

#include "scenario/value.hpp"
#include "workload/settings.hpp"

namespace lockstep::scenario {

struct Pacing {
  std::vector<RateStep> rate;
  Duration warmup{};
  Duration duration{};  // after the warm-up
};

// `rate`, `warmup` and `duration`, which must fit together. In `sim` the first two are checked and dropped.
Pacing read_pacing(const Value& root, Mode mode);
// From the workload's table.
KeyChoice read_key_choice(const Value& table, std::int64_t keys);

}  // namespace lockstep::scenario
