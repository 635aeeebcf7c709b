#pragma once

#include "redis/protocol/commands.hpp"
#include "runtime/core/fleet.hpp"

// What the faults that move data between nodes need to ask, and to wait for.
namespace lockstep::inline faults {

Task<redis::Role> role_of(Fleet* fleet, int node);
Task<std::vector<int>> replicas_of(Fleet* fleet, int primary);

// Returns when every replica is being sent its primary's writes, and a cluster's nodes agree on their slots
// and serve them.
Task<> await_healthy(Fleet* fleet);

}  // namespace lockstep::inline faults
