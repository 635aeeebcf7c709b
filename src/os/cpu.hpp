#pragma once

#include <boost/core/noncopyable.hpp>
#include <sched.h>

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

}  // namespace lockstep::inline os
