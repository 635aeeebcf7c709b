#include "verdict/latency.hpp"

#include <bit>
#include <cassert>
#include <cmath>
#include <numeric>

#include <boost/histogram/axis/regular.hpp>

namespace lockstep::inline verdict {
namespace {

namespace axis = boost::histogram::axis;

// From 1 ns to 30 years; each bin is 1% wider than the one before.
constexpr int bin_count = 4166;
constexpr std::int64_t longest_ns = 999'000'000'000'000'000;
using Axis = axis::regular<double, axis::transform::log, axis::null_type>;

// The axis's answers without its logarithm. A duration's leading bits name a cell, which is narrower than a
// bin, and so holds at most one edge.
class Scale {
 public:
  Scale() {
    for (std::size_t index = 0; index < cells_.size(); ++index) {
      const std::size_t shift = std::max<std::size_t>(index >> precision, 1) - 1;
      const auto lowest = static_cast<std::int64_t>((index - (shift << precision)) << shift);
      const int bin = exact(lowest);
      cells_.at(index) = {std::max(lowest + 1, first_beyond(bin)), bin};
    }
  }

  [[nodiscard]] int bin_of(Duration duration) const {
    const std::int64_t ns = std::clamp<std::int64_t>(duration.count(), 1, longest_ns);
    const auto bits = static_cast<std::uint64_t>(ns);
    const auto shift = static_cast<std::size_t>(std::bit_width(bits >> (precision + 1)));
    const Cell& cell = cells_.at((shift << precision) + (bits >> shift));
    return cell.bin + (ns >= cell.edge ? 1 : 0);
  }

  [[nodiscard]] Duration middle(int bin) const { return Duration(std::llround(axis_.value(bin + 0.5))); }

 private:
  static constexpr unsigned precision = 7;  // bits after the leading one

  struct Cell {
    std::int64_t edge = 0;  // where the next bin begins
    int bin = 0;
  };

  [[nodiscard]] int exact(std::int64_t ns) const {
    return axis_.index(static_cast<double>(std::clamp<std::int64_t>(ns, 1, longest_ns)));
  }
  [[nodiscard]] std::int64_t first_beyond(int bin) const {
    return static_cast<std::int64_t>(std::ceil(axis_.value(bin + 1)));
  }

  Axis axis_{bin_count, 1, 1e18};
  std::array<Cell, (std::bit_width(std::uint64_t{longest_ns}) - precision + 1) << precision> cells_;
};

const Scale& scale() {
  static const Scale only;
  return only;
}

}  // namespace

Latency::Latency(const Bins& bins, Duration max) : max_(max) {
  for (const auto& [bin, count] : bins) {
    if (bin < 0 || bin > bin_count) throw std::invalid_argument("it has a latency out of range");
    count_of(std::min(bin, bin_count - 1)) += count;
  }
}

std::int64_t& Latency::count_of(int bin) {
  assert(bin >= 0);
  if (counts_.empty()) first_ = bin;
  if (bin < first_) {
    counts_.insert(counts_.begin(), static_cast<std::size_t>(first_ - bin), 0);
    first_ = bin;
  }
  const auto index = static_cast<std::size_t>(bin - first_);
  if (index >= counts_.size()) counts_.resize(index + 1);
  return counts_[index];
}

void Latency::add(Duration duration) {
  ++count_of(scale().bin_of(duration));
  max_ = std::max(max_, duration);
}

void Latency::absorb(const Latency& other) {
  if (other.counts_.empty()) return;
  count_of(other.first_);
  count_of(other.first_ + static_cast<int>(other.counts_.size()) - 1);
  const auto own = counts_.begin() + (other.first_ - first_);
  std::transform(other.counts_.begin(), other.counts_.end(), own, own, std::plus());
  max_ = std::max(max_, other.max_);
}

Percentiles Latency::percentiles() const {
  const std::int64_t samples = std::accumulate(counts_.begin(), counts_.end(), std::int64_t{0});
  const auto at = [&](std::int64_t per_mille) {
    std::int64_t wanted = (samples * per_mille + 999) / 1000;
    for (int bin = first_; const std::int64_t count : counts_) {
      wanted -= count;
      if (wanted <= 0) return std::min(max_, scale().middle(bin));
      ++bin;
    }
    return max_;
  };
  return {at(500), at(900), at(990), at(999), max_};
}

std::optional<Percentiles> Latency::percentiles_if_any() const {
  return counts_.empty() ? std::nullopt : std::optional(percentiles());
}

Latency::Bins Latency::bins() const {
  Bins bins;
  for (int bin = first_; const std::int64_t count : counts_) {
    if (count > 0) bins.emplace_back(bin, count);
    ++bin;
  }
  return bins;
}

}  // namespace lockstep::inline verdict
