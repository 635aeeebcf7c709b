#pragma once

#include "world/world.hpp"

namespace lockstep {

// The server's keys that match a glob, sorted, since their order differs from one server process to the next.
// The scan stops after the page on which it has `enough`.
Task<std::vector<std::string>> scan_keys(World* world, std::string pattern, std::size_t enough = SIZE_MAX);

}  // namespace lockstep
