#pragma once

#include "scenario/written.hpp"

namespace lockstep::scenario {

int client_count(const Written& written);
std::int64_t trial_count(const Written& written, bool of_adapter);

std::string key_name(std::string_view pattern, std::string_view prefix, std::int64_t index);
// Enough for demand to exceed the supply, without which a pass proves nothing.
int default_calls(const Settings& settings);
Duration default_wait(const Rules& rules);
Duration default_grant_within(const Rules& rules);

// Of one order for one key.
double mean_quantity(const Settings& settings);

// Fills in the defaults for that recipe, and refuses what does not fit it.
Settings settings_for(const Written& written, const std::string& recipe, const RecipeTraits& traits);

}  // namespace lockstep::scenario
