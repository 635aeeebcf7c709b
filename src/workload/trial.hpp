#pragma once

#include "workload/client.hpp"
#include "workload/stretches.hpp"

namespace lockstep::inline workload {

// Sets up; lets clients contend while faults are injected; then the recovery phase and the final read.
// `stretches` may be null.
void play_trial(TrialContext& context, const Settings& settings, Target& target, Stretches* stretches);

// Sets up, and lets one client run a few iterations.
void play_dry_run(TrialContext& context, const Settings& settings, Target& target, int iterations);

}  // namespace lockstep::inline workload
