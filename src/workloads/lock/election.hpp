// What a client does in an election: it campaigns, leads for a term, resigns, and makes way for the others.
#pragma once

#include "workload/iteration.hpp"
#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {

// Repeats the acquire, each time under a new token, until it is granted or campaign_length() has passed.
// Returns the last attempt.
Task<Complete> campaign(Iteration* iteration, Call acquire);
// Works for up to several leases. It ends early if the client dies, or reports its loss.
// `leaders` counts the clients that are doing so on its key.
Task<> lead(Iteration* iteration, const Call* acquire, int step, int* leaders);
// Mostly keeps the client, or its replacement, out of the next election, which it would win at once.
Task<> make_way(Iteration* iteration);

}  // namespace lockstep::inline workloads::lock
