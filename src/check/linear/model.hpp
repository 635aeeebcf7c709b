#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <tuple>

namespace lockstep::inline check::linear {

// A model numbers its states, from the initial one up. Equal states have equal numbers.
using State = std::int32_t;
inline constexpr State initial_state = 0;
inline constexpr State no_state = -1;
// May stand for all the states that no call observes until a blind action has replaced them.
inline constexpr State unseen_state = -2;

// What a call did, given its arguments and its result. The more it declares, the less is searched.
struct Action {
  State needs = no_state;  // it applies in this state alone; only together with `gives`
  State gives = no_state;  // it always leads here; if not, Model::step says where
  std::int32_t code = 0;   // for Model::step
  bool total = false;      // it applies in every state
  bool reads_only = false;

  static Action read(State value) { return change(value, value); }
  static Action write(State value) { return {.gives = value, .total = true}; }
  static Action change(State from, State to) {
    return {.needs = from, .gives = to, .reads_only = from == to};
  }

  // What came before it makes no difference.
  [[nodiscard]] bool blind() const { return total && gives != no_state; }
  bool operator==(const Action&) const = default;
  bool operator<(const Action& other) const {
    return std::tie(gives, needs, code) < std::tie(other.gives, other.needs, other.code);
  }
};

// A sequential object: initial_state and a pure step. A register or a mutex is all in its actions.
struct Model {
  // The state after the action with this code, or no_state if that cannot have happened.
  std::function<State(State, std::int32_t code)> step;

  [[nodiscard]] State after(State state, const Action& action) const {
    if (action.gives == no_state) return step(state, action.code);
    return action.total || action.needs == state ? action.gives : no_state;
  }
};

// A position in the order of events, which unlike time has no ties.
using Tick = std::int64_t;
inline constexpr Tick no_end = std::numeric_limits<Tick>::max();

// A call that may have taken effect, at one instant between `start` and `end`.
struct Operation {
  Action action;
  Tick start = 0;
  Tick end = no_end;
  bool certain = false;  // it did take effect, and so it has an end
};

}  // namespace lockstep::inline check::linear
