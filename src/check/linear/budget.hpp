#pragma once

#include <chrono>
#include <cstdint>
#include <stdexcept>

#include "base/time.hpp"

namespace lockstep::inline check::linear {

struct Limits {
  Duration time = std::chrono::seconds(60);
  std::int64_t memory_mib = 2048;
};

inline constexpr Limits no_limits{never, std::int64_t{1} << 40U};

// Says which limit was reached: "the time limit of 60s ran out".
class OutOfBudget : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Real time, and the growth of the process's resident memory, since it was made.
class Budget {
 public:
  explicit Budget(Limits limits);

  // A unit of work takes about a microsecond or allocates about a hundred bytes. Throws OutOfBudget and
  // Interrupted.
  void spend(std::int64_t work = 1) {
    unchecked_ += work;
    if (unchecked_ >= work_between_checks) check();
  }
  // Before a large allocation. Throws OutOfBudget.
  void make_room(std::size_t bytes) const;
  // Time counts afresh, against this limit.
  void restart_clock(Duration limit);

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::int64_t work_between_checks = 2048;

  void check();
  void check_memory(std::size_t wanted) const;

  Limits limits_;
  Clock::time_point began_ = Clock::now();
  std::int64_t resident_before_;
  std::int64_t unchecked_ = 0;
};

}  // namespace lockstep::inline check::linear
