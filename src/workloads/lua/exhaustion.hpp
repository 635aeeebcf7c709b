#pragma once

#include <map>
#include <optional>
#include <utility>

#include "history/event.hpp"

namespace lockstep::inline workloads::in_lua {

// Tells when a workload has used its state up, as when every name is taken: an operation that has succeeded
// is now only refused. Further calls would test next to nothing.
class Exhaustion {
 public:
  struct Streak {
    Op op{};
    Time since{};
    Duration length{};
  };

  void note(Op op, Outcome outcome, Time now) {
    Counts& counts = by_op_[op];
    if (outcome == Outcome::ok) {
      ++counts.successes;
      counts.earlier_refusals += std::exchange(counts.refusals, 0);
    } else if (outcome == Outcome::fail) {
      if (counts.refusals++ == 0) counts.since = now;
      counts.until = now;
    }
  }

  // The oldest streak of refusals that is far longer than is usual for its operation.
  [[nodiscard]] std::optional<Streak> streak() const {
    constexpr std::int64_t shortest = 30;
    constexpr std::int64_t times_the_usual = 10;
    std::optional<Streak> oldest;
    for (const auto& [op, counts] : by_op_) {
      const bool unusual = counts.successes > 0 && counts.refusals >= shortest &&
                           counts.refusals * counts.successes >= times_the_usual * counts.earlier_refusals;
      if (unusual && (!oldest || counts.since < oldest->since))
        oldest = Streak{op, counts.since, counts.until - counts.since};
    }
    return oldest;
  }

  void begin_round() {
    for (auto& [op, counts] : by_op_) counts.refusals = 0;
  }

 private:
  struct Counts {
    std::int64_t successes = 0;
    std::int64_t earlier_refusals = 0;  // those that a success followed
    std::int64_t refusals = 0;
    Time since{};
    Time until{};
  };

  std::map<Op, Counts> by_op_;
};

}  // namespace lockstep::inline workloads::in_lua
