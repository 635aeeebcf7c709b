#include "report/latency.hpp"

#include <cmath>

#include <boost/histogram/axis/regular.hpp>

namespace lockstep {
namespace {

namespace axis = boost::histogram::axis;

// From 1 ns to 30 years; each bin is 1% wider than the one before.
const axis::regular<double, axis::transform::log, axis::null_type>& nanoseconds() {
  static const axis::regular<double, axis::transform::log, axis::null_type> bins(4166, 1, 1e18);
  return bins;
}

}  // namespace

void Latency::add(Duration duration) {
  ++bins[nanoseconds().index(std::max(1.0, static_cast<double>(duration.count())))];
  max = std::max(max, duration);
}

void Latency::absorb(const Latency& other) {
  for (const auto& [bin, count] : other.bins) bins[bin] += count;
  max = std::max(max, other.max);
}

Percentiles Latency::percentiles() const {
  std::int64_t samples = 0;
  for (const auto& [bin, count] : bins) samples += count;
  const auto at = [&](std::int64_t per_mille) {
    std::int64_t wanted = (samples * per_mille + 999) / 1000;
    for (const auto& [bin, count] : bins) {
      wanted -= count;
      if (wanted <= 0) return std::min(max, Duration(std::llround(nanoseconds().value(bin + 0.5))));
    }
    return max;
  };
  return {at(500), at(900), at(990), at(999), max};
}

}  // namespace lockstep
