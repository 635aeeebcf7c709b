#pragma once

#include "trial/run_spec.hpp"
#include "trial/trial_result.hpp"

// Further searches, once one has failed.
namespace lockstep::search {

// A recipe may fail only because lockstep assumed more than it promises. This searches again under each
// setting that could be the reason, and names those under which no required check is violated.
std::vector<std::string> setting_hints(const RunSpec& spec, const TrialResult& failure, int jobs);

// A library may break one check in several ways, and the commonest would hide the others. This searches again
// with no fault where the witness has one, and shrinks what it finds. The witness must have its questions.
std::optional<TrialResult> find_other_cause(const RunSpec& spec, const TrialResult& witness,
                                            std::string_view check, int jobs);

}  // namespace lockstep::search
