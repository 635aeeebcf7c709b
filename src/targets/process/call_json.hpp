// Calls as JSON, under the field names of the adapter protocol.
#pragma once

#include <string>

#include "workload/client.hpp"

namespace lockstep::adapter {

// Each is one line, with its line feed.

std::string call_line(std::int64_t id, Process client, const Call& call, const Rules& rules);
// With its outcome, results and times. `round` counts from 1.
std::string past_call_line(const PastCall& made, std::int64_t round, const TrialContext& context);
// For an adapter's own `verify`.
std::string verify_line(std::int64_t id, const std::vector<PastCall>& past, std::int64_t round,
                        const TrialContext& context);

}  // namespace lockstep::adapter
