#pragma once

#include "trial/trial_result.hpp"

namespace lockstep {

// A trial in the form that is easy to cut down.
struct Sketch {
  struct Turn {
    Label label;
    Time start{};
    Time first_command = never;
  };

  std::vector<Turn> turns;  // those that are taken, by start
  Decisions decisions;      // all but who takes which turn when
  bool pinned = false;      // turns wait for their `start`
};

inline bool is_fault(const Decision& decision) { return decision.nature == Nature::fault; }

// The trial must have been played listening. `hop` is its world's.
Sketch sketch_of(const Played& played, bool pinned, Duration hop);
// The decisions that play the sketch.
Decisions decisions_of(const Sketch& sketch, int seats, Duration hop);

}  // namespace lockstep
