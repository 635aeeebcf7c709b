#pragma once

#include "redis/managed/deployment.hpp"
#include "runtime/core/world.hpp"

namespace lockstep::live {

// Real time, and any number of connections on `jobs` event loops. It serves for one trial.
std::unique_ptr<World> make_live_world(std::unique_ptr<redis::Deployment> deployment, int jobs);

}  // namespace lockstep::live
