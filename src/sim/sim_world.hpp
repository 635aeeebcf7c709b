#pragma once

#include "world/world.hpp"

namespace lockstep {

// The server runs on a virtual clock and gets one command at a time, so the chooser alone decides a trial.
std::unique_ptr<World> make_sim_world(const std::string& server_program);

}  // namespace lockstep
