#pragma once

#include "scenario/value.hpp"
#include "workload/settings.hpp"

namespace lockstep::scenario {

struct Pacing {
  std::vector<RateStep> rate;
  Duration warmup{};
  Duration duration{};  // after the warm-up
  std::int64_t min_iterations = 0;
  int min_injections = 0;
  bool length_given = false;  // by `duration` or `rate`
};

// `rate`, `warmup`, `duration` and `min_iterations`, which must fit together. `sim` checks them, and keeps
// `duration`.
Pacing read_pacing(const Value& root, Mode mode);
// From the workload's table.
KeyChoice read_key_choice(const Value& table, std::int64_t keys);

}  // namespace lockstep::scenario
