#pragma once

#include <optional>

#include "search/trial_runner.hpp"

namespace lockstep::search {

// The first command in which two plays of a trial differ, as a sentence; `earlier` and `later` say when each
// was played. Nothing if their commands and replies are all alike.
std::optional<std::string> first_difference(const TrialResult& first, std::string_view earlier,
                                            const TrialResult& second, std::string_view later);

// The decisions that the trial never asked for, in words. Those that only leave out turns are of no interest.
std::vector<std::string> unused_decisions(const Decisions& decisions, const TrialResult& trial_result);

}  // namespace lockstep::search
