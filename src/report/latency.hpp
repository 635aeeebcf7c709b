#pragma once

#include <boost/container/flat_map.hpp>

#include "base/time.hpp"

namespace lockstep {

// Durations in logarithmic bins, to within 1%. Sparse, because each of many tiny trials has its own.
class Latency {
 public:
  void add(Duration duration);
  void absorb(const Latency& other);

  // The duration that this share of the samples, in (0, 1], does not exceed.
  [[nodiscard]] Duration percentile(double share) const;
  [[nodiscard]] Duration max() const { return max_; }

 private:
  boost::container::flat_map<int, std::int64_t> bins_;
  std::int64_t samples_ = 0;
  Duration max_{};
};

}  // namespace lockstep
