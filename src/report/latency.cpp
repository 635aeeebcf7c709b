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
  ++bins_[nanoseconds().index(std::max(1.0, static_cast<double>(duration.count())))];
  ++samples_;
  max_ = std::max(max_, duration);
}

void Latency::absorb(const Latency& other) {
  for (const auto& [bin, count] : other.bins_) bins_[bin] += count;
  samples_ += other.samples_;
  max_ = std::max(max_, other.max_);
}

Duration Latency::percentile(double share) const {
  auto wanted = static_cast<std::int64_t>(std::ceil(share * static_cast<double>(samples_)));
  for (const auto& [bin, count] : bins_) {
    wanted -= count;
    if (wanted <= 0) return std::min(max_, Duration(std::llround(nanoseconds().value(bin + 0.5))));
  }
  return max_;
}

}  // namespace lockstep
