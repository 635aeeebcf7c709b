#pragma once

#include <cstdint>
#include <vector>

#include <boost/container/small_vector.hpp>

namespace lockstep::inline workloads::stock {

struct Coordinate {
  std::size_t axis = 0;
  std::int64_t value = 0;
  bool operator==(const Coordinate&) const = default;
};
// Its axes are distinct, and those left out are 0.
using SparseVector = boost::container::small_vector<Coordinate, 2>;

// How many numbers a search may write. This bounds its time and its memory.
inline constexpr std::size_t subset_sum_budget = std::size_t{1} << 21U;

// Whether it is proven that no subset of the terms adds up to the target. Subset sum is NP-complete: when the
// budget runs out, only each axis's range and common divisor have been tested. On each axis, the magnitudes
// of the target and all terms together must fit in 63 bits.
bool no_subset_sums_to(const std::vector<std::int64_t>& target, std::vector<SparseVector> terms,
                       std::size_t budget = subset_sum_budget);

}  // namespace lockstep::inline workloads::stock
