// Module runtime/sim: the World of `--mode sim`. Real servers run on a virtual clock and get one command at a
// time, so the chooser alone decides a trial. Nothing here may depend on real time or on the kernel's order.
#pragma once

#include "redis/managed/layout.hpp"
#include "runtime/core/world.hpp"

namespace lockstep::sim {

std::unique_ptr<World> make_sim_world(const std::string& server_program, redis::Layout layout);

}  // namespace lockstep::sim
