#pragma once

#include "trial/run_spec.hpp"
#include "trial/trial_result.hpp"

namespace lockstep::search {

// A recipe may fail only because lockstep assumed more than it promises. This searches again under each
// setting that could be the reason, and names those under which no required check is violated.
std::vector<std::string> setting_hints(const RunSpec& run_spec, const TrialResult& failure, int jobs);

}  // namespace lockstep::search
