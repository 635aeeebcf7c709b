#pragma once

#include "scenario/written.hpp"

namespace lockstep::scenario {

int client_count(const Written& written);
std::int64_t trial_count(const Written& written);

// Of one order for one key.
double mean_quantity(const Settings& settings);

// Fills in the defaults for that recipe, and refuses what does not fit it.
Settings settings_for(const Written& written, const std::string& recipe, const RecipeTraits& traits);

}  // namespace lockstep::scenario
