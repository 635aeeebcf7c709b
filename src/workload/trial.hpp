#pragma once

#include "client/client.hpp"
#include "workload/settings.hpp"

namespace lockstep {

// Sets up; lets clients contend while faults strike; then the calm phase and the final read.
void play_trial(Stage& stage, const Settings& settings, Subject& subject);

}  // namespace lockstep
