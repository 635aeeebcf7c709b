#pragma once
#include <string>

#include "base/names.hpp"

namespace lockstep::inline workload {

enum class Percentile : std::uint8_t { p50, p90, p99, p999, max };
constexpr auto names_of(Percentile) { return name_list("p50", "p90", "p99", "p999", "max"); }

// A bound on a figure of a run, from a scenario's [gates].
struct Threshold {
  enum class Figure : std::uint8_t { latency, min_throughput, max_unknown_share, min_fairness };

  Figure figure{};
  double bound = 0;  // of a latency, in nanoseconds
  std::string op;    // of a latency
  Percentile percentile{};
};
constexpr auto names_of(Threshold::Figure) {
  return name_list("latency", "min_throughput", "max_unknown_share", "min_fairness");
}

}  // namespace lockstep::inline workload
