#pragma once

#include "run/output.hpp"
#include "search/replay_file.hpp"
#include "trial/run_spec.hpp"
#include "trial/totals.hpp"
#include "verdict/result.hpp"

namespace lockstep::run {

// The story of the check's example in a trial of `sim`.
Witness witness_of(const TrialResult& result, std::string_view check, bool shrunk);

search::Replay replay_of(const TrialResult& result, const std::string& check, const RunSpec& spec);

// Gives every violated check of the report its witness. Failures of `sim` are saved as replay files called
// after `name`, then shrunk and saved again. An interrupt leaves the smallest so far.
// `seek_other_causes`: a check that decides gets a witness for each cause.
// Returns the trials whose violation is no longer tolerated once shrunk: those change the
// verdict.
std::vector<TrialResult> add_witnesses(RunReport& report, const Totals& totals, const RunSpec& spec, int jobs,
                                       const Output& output, const std::string& name, bool seek_other_causes);

}  // namespace lockstep::run
