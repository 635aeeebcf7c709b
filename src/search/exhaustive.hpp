#pragma once

#include "search/trial_runner.hpp"
#include "verdict/result.hpp"

namespace lockstep::search {

// Told each trial, in order; returns false to stop the search.
using TrialSink = std::function<bool(TrialResult)>;

// Runs every trial with at most the plan's `exhaustive` unusual decisions, the fewest first, until the
// plan's `trials` are used up.
Coverage search_exhaustively(const RunSpec& spec, int jobs, const TrialSink& sink);

// What was covered, as a sentence.
std::string describe(const Coverage& coverage, std::int64_t trials);

}  // namespace lockstep::search
