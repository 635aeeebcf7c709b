#include "workloads/stock/subset_sum.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>
#include <tuple>

namespace lockstep::inline workloads::stock {
namespace {

using Row = std::span<const std::int64_t>;

// What the terms that are not yet decided can add up to on one axis.
struct Reach {
  std::int64_t low = 0;
  std::int64_t high = 0;

  std::int64_t& side_of(std::int64_t value) { return value < 0 ? low : high; }
  [[nodiscard]] bool covers(std::int64_t value) const { return low <= value && value <= high; }
};

bool comes_before(const Coordinate& left, const Coordinate& right) {
  return std::tuple(left.axis, -std::abs(left.value), left.value) <
         std::tuple(right.axis, -std::abs(right.value), right.value);
}

// Finishing one axis before the next, large terms first, narrows the reach soonest.
void sort_terms(std::vector<SparseVector>& terms) {
  for (SparseVector& term : terms) std::sort(term.begin(), term.end(), comes_before);
  std::sort(terms.begin(), terms.end(), [](const SparseVector& left, const SparseVector& right) {
    return std::lexicographical_compare(left.begin(), left.end(), right.begin(), right.end(), comes_before);
  });
}

// Decides the terms one by one, and keeps every distinct remainder of the target that is still in reach.
class Remainders {
 public:
  Remainders(std::vector<std::int64_t> target, std::vector<Reach> reach)
      : rows_(std::move(target)), reach_(std::move(reach)) {}

  [[nodiscard]] std::size_t numbers() const { return rows_.size(); }

  // Subtracting a term keeps the rows' order, so the rows with it and those without need only be merged.
  void decide(const SparseVector& term) {
    for (const auto [axis, value] : term) reach_[axis].side_of(value) -= value;
    const std::size_t width = reach_.size();
    std::vector<std::int64_t> taken = rows_;
    for (std::size_t start = 0; start < taken.size(); start += width) {
      for (const auto [axis, value] : term) taken[start + axis] -= value;
    }
    std::vector<std::int64_t> merged;
    merged.reserve(2 * rows_.size());
    Row left(rows_);
    Row right(taken);
    while (!left.empty() || !right.empty()) {
      const bool from_left = right.empty() || (!left.empty() && std::ranges::lexicographical_compare(
                                                                    left.first(width), right.first(width)));
      Row& source = from_left ? left : right;
      const Row row = source.first(width);
      source = source.subspan(width);
      const bool repeated = !merged.empty() && std::ranges::equal(row, Row(merged).last(width));
      if (!repeated && in_reach(row, term)) merged.insert(merged.end(), row.begin(), row.end());
    }
    rows_ = std::move(merged);
  }

 private:
  [[nodiscard]] bool in_reach(Row row, const SparseVector& changed) const {
    return std::ranges::all_of(changed, [&](Coordinate at) { return reach_[at.axis].covers(row[at.axis]); });
  }

  std::vector<std::int64_t> rows_;  // end to end, in lexicographic order
  std::vector<Reach> reach_;
};

}  // namespace

bool no_subset_sums_to(const std::vector<std::int64_t>& target, std::vector<SparseVector> terms,
                       std::size_t budget) {
  if (std::ranges::all_of(target, [](std::int64_t value) { return value == 0; })) return false;
  std::vector<Reach> reach(target.size());
  std::vector<std::int64_t> divisors(target.size());
  for (const SparseVector& term : terms) {
    for (const auto [axis, value] : term) {
      reach[axis].side_of(value) += value;
      divisors[axis] = std::gcd(divisors[axis], value);
    }
  }
  for (std::size_t axis = 0; axis < target.size(); ++axis) {
    if (!reach[axis].covers(target[axis])) return true;
    if (divisors[axis] != 0 && target[axis] % divisors[axis] != 0) return true;
  }

  sort_terms(terms);
  Remainders remainders(target, std::move(reach));
  for (const SparseVector& term : terms) {
    const std::size_t cost = 2 * remainders.numbers();
    if (cost > budget) return false;
    budget -= cost;
    remainders.decide(term);
    if (remainders.numbers() == 0) return true;
  }
  return false;
}

}  // namespace lockstep::inline workloads::stock
