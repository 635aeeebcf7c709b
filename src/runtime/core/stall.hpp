#pragma once

#include <algorithm>

#include "base/time.hpp"

namespace lockstep::inline runtime {

// How long the machine may hold up the harness, a server or an adapter before that is recorded as a stall.
constexpr Duration longest_delay(Duration time_scale) {
  return std::max<Duration>(time_scale / 8, std::chrono::milliseconds(2));
}

}  // namespace lockstep::inline runtime
