#pragma once

#include "workload/client.hpp"
#include "workload/stretches.hpp"

namespace lockstep {

// Sets up; lets clients contend while faults strike; then the calm phase and the final read.
// `stretches` may be null.
void play_trial(Stage& stage, const Settings& settings, Subject& subject, Stretches* stretches);

// Sets up, and lets one client take a few turns.
void play_dry_run(Stage& stage, const Settings& settings, Subject& subject, int turns);

}  // namespace lockstep
