#pragma once

#include <ctime>

#include <boost/core/noncopyable.hpp>
#include <sched.h>

#include "base/time.hpp"

namespace lockstep::inline os {

// How many CPUs this process may use.
int usable_cpus();

// Keeps this thread, and any server that it starts, on one CPU. In `sim` the two only ever wait for each
// other, and waking a process on another CPU costs more than a command does.
class CpuPin : boost::noncopyable {
 public:
  // Counted round through the usable CPUs, from the one on which the process began.
  explicit CpuPin(int index);
  ~CpuPin();

 private:
  cpu_set_t before_{};
};

// What this thread has used, or the thread or process whose clock is given. Zero if that has gone.
inline Duration cpu_time(clockid_t clock = CLOCK_THREAD_CPUTIME_ID) {
  timespec used{};
  clock_gettime(clock, &used);
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

}  // namespace lockstep::inline os
