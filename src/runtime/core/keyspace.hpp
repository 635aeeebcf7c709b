#pragma once

#include "runtime/core/world.hpp"

namespace lockstep::inline runtime {

// What the name of each of the run's keys holds. Empty unless the server is external.
std::string key_prefix(World& world);

// A node's keys that match a glob, sorted, since their order differs from one server process to the next.
// The scan stops after the page on which it has `enough`.
Task<std::vector<std::string>> scan_keys(World* world, int node, std::string pattern,
                                         std::size_t enough = SIZE_MAX, int database = 0);

// The databases that hold keys of the run, rising. 0, which is always among them, stands for that of the
// harness's connection: the only one that a run uses on the user's server.
Task<std::vector<int>> databases_in_use(World* world, int node);

// In groups that one command may name together: by slot in a cluster, and otherwise all in one.
std::vector<std::vector<std::string>> by_slot(const Fleet& fleet, std::vector<std::string> keys);

// Removes all of the run's keys, from every primary and database.
Task<> remove_keys(World* world);

}  // namespace lockstep::inline runtime
