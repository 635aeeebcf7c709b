#pragma once

#include <boost/container/flat_map.hpp>

#include "check/threshold.hpp"

namespace lockstep {

using Percentiles = std::array<Duration, names_of(Percentile{}).size()>;

// Durations in logarithmic bins, to within 1%. Sparse, because each of many tiny trials has its own.
struct Latency {
  void add(Duration duration);
  void absorb(const Latency& other);
  [[nodiscard]] Percentiles percentiles() const;

  boost::container::flat_map<int, std::int64_t> bins;
  Duration max{};
};

}  // namespace lockstep
