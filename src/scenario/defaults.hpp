#pragma once

#include "scenario/written.hpp"

namespace lockstep::scenario {

int client_count(const Written& written);
std::int64_t trial_count(const Written& written, bool of_adapter);

// Fills in the defaults for the plan's recipe, and refuses what does not fit it. A draft has no traits yet,
// and is refused nothing.
void fill_in_settings(const Written& written, Plan& plan, bool draft);

}  // namespace lockstep::scenario
