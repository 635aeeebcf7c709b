#pragma once

#include <optional>
#include <vector>

#include "workload/settings.hpp"

namespace lockstep::inline verdict {

using Percentiles = std::array<Duration, names_of(Percentile{}).size()>;

// Durations in logarithmic bins, to within 1%. It keeps only the bins from its lowest to its highest, because
// each of many tiny trials has its own.
class Latency {
 public:
  // A bin's number and its count. Shards store them, so a number keeps its meaning for good.
  using Bins = std::vector<std::pair<int, std::int64_t>>;

  Latency() = default;
  // Throws std::invalid_argument for a bin that does not exist.
  Latency(const Bins& bins, Duration max);

  void add(Duration duration);
  void absorb(const Latency& other);

  [[nodiscard]] Percentiles percentiles() const;
  [[nodiscard]] std::optional<Percentiles> percentiles_if_any() const;
  [[nodiscard]] Bins bins() const;  // that are not empty
  [[nodiscard]] Duration max() const { return max_; }

 private:
  std::int64_t& count_of(int bin);

  int first_ = 0;
  std::vector<std::int64_t> counts_;
  Duration max_{};
};

}  // namespace lockstep::inline verdict
