#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "check/linear/budget.hpp"
#include "check/linear/model.hpp"

namespace lockstep::inline check::linear {

// On one object, not counting calls that never end. Unique values on a register have no such limit.
inline constexpr std::size_t most_in_flight = 1024;
inline constexpr std::size_t most_possible_states = 12;

enum class Answer : std::uint8_t { linearizable, violated, unknown };
constexpr auto names_of(Answer) { return name_list("linearizable", "violated", "unknown"); }

struct Decision {
  Answer answer = Answer::linearizable;
  // If violated: the operation at whose end no order is left. If unknown: the first that got no place.
  std::size_t stuck = 0;
  bool first = true;            // the operations that ended before it are known to have an order
  std::vector<State> possible;  // states that it could have met; there may be more
  std::string reason;           // why it is unknown; empty if it was for want of rounds
};

struct Effort {
  // Where the search is stuck, each round looks four times as far back and as wide.
  int rounds = 12;
  bool explain = true;  // find Decision::possible
};

// Whether one object's operations, sorted by their starts, have an order that agrees with the model and with
// real time. Throws only Interrupted.
Decision decide(const Model& model, std::span<const Operation> operations, Budget& budget,
                Effort effort = {});

// The two methods between which it chooses.

// For a register on which no value is written twice: exact, whatever the number of clients.
bool has_unique_values(std::span<const Operation> operations);
Decision follow_chains(std::span<const Operation> operations, Budget& budget);
// For every model.
Decision search(const Model& model, std::span<const Operation> operations, Budget& budget, Effort effort);

}  // namespace lockstep::inline check::linear
