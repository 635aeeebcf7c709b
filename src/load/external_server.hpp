#pragma once

#include "redis/managed/deployment.hpp"
#include "runtime/core/world.hpp"
#include "trial/run_spec.hpp"

// What changes for a run on the user's server.
namespace lockstep::load {

void refuse_sim(const scenario::Scenario& scenario);

// Leaves out the faults that came through a profile and must not be injected there, with a notice. Throws
// InputError for one that was named, and for a scenario that cannot run there.
void fit_for_external(RunSpec& run_spec, const ExternalOptions& external);

// Throws as `redis::admit` does, and EnvironmentError if the server would refuse what the harness will send,
// or as many connections.
void check_permitted(RunSpec& run_spec, const RecipeTraits& traits);

// The user's server for one run. Moves the plan's keys, and the selectors of them, under the run's own
// prefix.
std::unique_ptr<redis::Deployment> deploy_external(const redis::Access& access, Plan& plan);

// At the end of a run there: a note if the server's clock no longer shows the world's time.
std::optional<std::string> note_on_clock(World& world);

}  // namespace lockstep::load
