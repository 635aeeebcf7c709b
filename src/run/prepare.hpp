#pragma once

#include "trial/run_spec.hpp"

namespace lockstep::run {

// The error for an adapter that cannot be scheduled, where there is no falling back. `why` completes "it".
// `needs_sim`: the run has a flag that live would refuse.
InputError refusal_of_sim(const RecipeSource& source, const std::string& why, bool needs_sim);

// Starts the server, to learn what it is and which of the recipe's needs it lacks.
void inspect_server(RunSpec& spec, const RecipeTraits& traits);

// Every recipe of every scenario on every server. All bad input is found here, before any load starts.
std::vector<RunSpec> prepare(const std::vector<scenario::Scenario>& scenarios,
                             const std::vector<std::string>& server_programs);
// The same on the user's server, which is also asked whether it would refuse anything.
std::vector<RunSpec> prepare_external(const std::vector<scenario::Scenario>& scenarios,
                                      const ExternalOptions& external);

}  // namespace lockstep::run
