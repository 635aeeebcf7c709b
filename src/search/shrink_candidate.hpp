#pragma once

#include "trial/trial_result.hpp"

namespace lockstep::search {

// A trial in the form that is easy to cut down.
struct ShrinkCandidate {
  struct Iteration {
    Label label;
    Time start{};
    Time first_command = never;
  };

  std::vector<Iteration> iterations;  // those that are taken, by start
  Decisions decisions;                // all but who takes which turn when
  bool pinned = false;                // turns wait for their `start`
};

inline bool is_fault(const Decision& decision) { return decision.nature == Nature::fault; }

// The trial must have been played listening. `hop` is its world's.
ShrinkCandidate candidate_of(const TrialResult& trial_result, bool pinned, Duration hop);
// The decisions that play the candidate.
Decisions decisions_of(const ShrinkCandidate& candidate, int slots, Duration hop);

}  // namespace lockstep::search
