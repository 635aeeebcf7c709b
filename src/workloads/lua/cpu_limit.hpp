#pragma once

#include "os/cpu.hpp"

namespace lockstep::inline workloads::in_lua {

// How much of this thread's CPU time a search has taken. Real time would make a busy machine give up.
class CpuLimit {
 public:
  explicit CpuLimit(Duration limit) : limit_(limit) {}

  [[nodiscard]] Duration used() const { return cpu_time() - cpu_before_; }
  // The CPU's clock takes a system call to read, and is never ahead of the other.
  [[nodiscard]] bool reached() const { return Clock::now() - began_ > limit_ && used() > limit_; }

 private:
  using Clock = std::chrono::steady_clock;

  Duration limit_;
  Clock::time_point began_ = Clock::now();
  Duration cpu_before_ = cpu_time();
};

}  // namespace lockstep::inline workloads::in_lua
