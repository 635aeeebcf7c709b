#pragma once

#include <algorithm>
#include <mutex>
#include <set>

#include "os/cpu.hpp"

namespace lockstep::inline workloads::in_lua {

// The CPU time that the search of a workload's model may take. Each trial adds a little, up to a limit, so
// a model that is too costly is given up on in a run of many trials too.
class Allowance {
 public:
  Duration begin_trial(std::int64_t trial) {
    const std::lock_guard lock(mutex_);
    left_ = std::min(left_ + per_trial, most);
    return violated_.contains(trial) ? most : left_;
  }

  void end_trial(std::int64_t trial, Duration used, bool violated) {
    const std::lock_guard lock(mutex_);
    if (!violated_.contains(trial)) left_ -= used;
    if (violated && violated_.size() < most_remembered) violated_.insert(trial);
  }

 private:
  static constexpr Duration most = std::chrono::seconds(10);
  static constexpr Duration per_trial = std::chrono::milliseconds(20);
  static constexpr std::size_t most_remembered = 10'000;

  std::mutex mutex_;
  Duration left_ = most;
  std::set<std::int64_t> violated_;  // they are run again to be confirmed and shrunk, which must not run dry
};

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
