#pragma once

#include "search/trial_runner.hpp"

namespace lockstep::search {

// The smallest trial found in which the check is still violated, and not tolerated unless it was in
// `failure`. Its budget counts commands, not time, so the result repeats. An interrupt ends it with the
// smallest so far. Nothing, if the failure does not even recur.
std::optional<TrialResult> shrink(TrialRunner& runner, const TrialResult& failure, std::string_view check,
                                  bool decisive = true);

}  // namespace lockstep::search
