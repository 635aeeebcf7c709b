#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace lockstep::inline check::linear {

// The spares that an order has used: a sorted list of their kinds, kept in a Ledger.
struct Spending {
  std::uint32_t from = 0;
  std::uint32_t size = 0;
};

// Holds such lists side by side, so that a search copies two numbers in place of each.
class Ledger {
 public:
  [[nodiscard]] std::span<const std::uint32_t> operator[](Spending spending) const {
    return std::span(kinds_).subspan(spending.from, spending.size);
  }
  [[nodiscard]] bool within(Spending part, Spending whole) const {
    if (part.size > whole.size) return false;
    return part.size == 0 || part.from == whole.from || std::ranges::includes((*this)[whole], (*this)[part]);
  }
  [[nodiscard]] std::int64_t count(Spending spending, std::uint32_t kind) const {
    return std::ranges::count((*this)[spending], kind);
  }

  Spending with(Spending spending, std::uint32_t kind) {
    return append(spending.size + 1, [&](auto out) {
      return std::ranges::merge((*this)[spending], std::span(&kind, 1), out).out;
    });
  }
  Spending common(Spending one, Spending other) {
    return append(one.size, [&](auto out) {
      return std::ranges::set_intersection((*this)[one], (*this)[other], out).out;
    });
  }
  // Both are another ledger's.
  Spending difference(std::span<const std::uint32_t> whole, std::span<const std::uint32_t> part) {
    return append(whole.size(), [&](auto out) { return std::ranges::set_difference(whole, part, out).out; });
  }

  [[nodiscard]] bool empty() const { return kinds_.empty(); }
  void clear() { kinds_.clear(); }

 private:
  Spending append(std::size_t most, const auto& write) {
    const auto from = static_cast<std::uint32_t>(kinds_.size());
    kinds_.resize(from + most);
    kinds_.erase(write(kinds_.begin() + from), kinds_.end());
    return {from, static_cast<std::uint32_t>(kinds_.size()) - from};
  }

  std::vector<std::uint32_t> kinds_;
};

}  // namespace lockstep::inline check::linear
