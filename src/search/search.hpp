#pragma once

#include "search/trial_runner.hpp"
#include "trial/run_spec.hpp"
#include "trial/trial_result.hpp"
#include "verdict/result.hpp"

namespace lockstep::search {

// The smallest trial found in which the check is still violated, and not tolerated unless it was in
// `failure`. Its budget counts commands, not time, so the result repeats. An interrupt ends it with the
// smallest so far. Nothing, if the failure does not even recur.
std::optional<TrialResult> shrink(TrialRunner& runner, const TrialResult& failure, std::string_view check,
                                  bool decisive = true);

// Told each trial, in order; returns false to stop the search.
using TrialSink = std::function<bool(TrialResult)>;

// Runs every trial with at most the plan's `exhaustive` unusual decisions, the fewest first, until the
// plan's `trials` are used up.
Coverage search_exhaustively(const RunSpec& spec, int jobs, const TrialSink& sink);

// What was covered, as a sentence.
std::string describe(const Coverage& coverage, std::int64_t trials);

// A recipe may fail only because lockstep assumed more than it promises. This searches again under each
// setting that could be the reason, and names those under which no required check is violated.
std::vector<std::string> setting_hints(const RunSpec& spec, const TrialResult& failure, int jobs);

}  // namespace lockstep::search
