// Module runtime/live: the World of `--mode live`, with real time and real sockets. Coroutines still run on
// one thread. When the machine holds the harness or a server up, that is reported as a stall.
#pragma once

#include "redis/managed/deployment.hpp"
#include "runtime/core/world.hpp"

namespace lockstep::live {

// Any number of connections on `jobs` event loops. It serves for one trial.
std::unique_ptr<World> make_live_world(std::unique_ptr<redis::Deployment> deployment, int jobs);

}  // namespace lockstep::live
