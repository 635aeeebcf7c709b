#pragma once

#include <ctime>

#include "base/time.hpp"

namespace lockstep::inline base {

// What this thread has used, or the thread or process whose clock is given. Zero if that has gone.
inline Duration cpu_time(clockid_t clock = CLOCK_THREAD_CPUTIME_ID) {
  timespec used{};
  clock_gettime(clock, &used);
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

}  // namespace lockstep::inline base
