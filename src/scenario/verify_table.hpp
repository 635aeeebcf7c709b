#pragma once

#include "scenario/value.hpp"

namespace lockstep::scenario {

// Gives [verify], if the scenario has it, to the recipes that it applies to.
void read_verify(const Value& root, const std::filesystem::path& folder, std::vector<RecipeSource>& recipes);

}  // namespace lockstep::scenario
