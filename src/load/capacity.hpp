#pragma once

#include "scenario/scenario.hpp"

namespace lockstep::load {

// The fewest that a run in real time needs: its clients', and the harness's own.
std::int64_t connections_per_node(const Plan& plan);

// Raises the limit on open files. Throws EnvironmentError, with the number needed, if that is not enough.
void make_room_for_clients(const Plan& plan);

}  // namespace lockstep::load
