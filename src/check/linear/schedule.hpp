#pragma once

#include <span>
#include <vector>

#include "check/linear/model.hpp"

namespace lockstep::inline check::linear {

// The starts and ends of operations in their order.
//
// An operation that ends has a slot while it is in flight, so that a set of them takes a few bits however
// long the history. One that never ends is a spare: it may be used once, at any later time. Equal spares are
// of one kind, and are only counted.
struct Schedule {
  struct Step {
    enum class Kind : std::uint8_t { start, end, spare };
    Kind kind{};
    std::uint32_t operation = 0;
    std::uint32_t place = 0;  // its slot, or its kind of spare
  };

  explicit Schedule(std::span<const Operation> all);

  std::span<const Operation> operations;
  std::vector<Step> steps;
  std::vector<Action> spares;  // sorted
  std::size_t slots = 0;
};

}  // namespace lockstep::inline check::linear
