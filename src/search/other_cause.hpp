#pragma once

#include "trial/run_spec.hpp"
#include "trial/trial_result.hpp"

namespace lockstep::search {

// A library may break one check in several ways, and the commonest would hide the others. This searches again
// with no fault where the witness has one, and shrinks what it finds. The witness must have its questions.
std::optional<TrialResult> find_other_cause(const RunSpec& run_spec, const TrialResult& witness,
                                            std::string_view check, int jobs);

}  // namespace lockstep::search
