#pragma once

#include "world/world.hpp"

namespace lockstep {

// Real time, and any number of connections on one event loop.
std::unique_ptr<World> make_live_world(const std::string& server_program);

}  // namespace lockstep
