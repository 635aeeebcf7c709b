#pragma once

#include <concepts>
#include <cstdint>
#include <random>

namespace lockstep::testing {

// Seeded draws. The standard distributions would give other cases with another C++ library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : bits_(seed) {}

  template <std::integral Number>
  Number below(Number bound) {
    return static_cast<Number>(bits_() % static_cast<std::uint64_t>(bound));
  }
  bool one_in(std::int64_t chances) { return below(chances) == 0; }
  const auto& one_of(const auto& choices) { return choices[below(choices.size())]; }

 private:
  std::mt19937_64 bits_;
};

}  // namespace lockstep::testing
