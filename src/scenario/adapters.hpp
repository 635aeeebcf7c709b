#pragma once

#include "scenario/scenario.hpp"
#include "scenario/written.hpp"

// What a scenario has to do for adapters and sweeps, which both need real time.
namespace lockstep::scenario {

// An entry of `recipes` that is a table.
RecipeSource read_adapter(const Value& entry, const std::filesystem::path& folder);

// Makes the mode `live` if the scenario needs that, or refuses one that was meant to be `sim`.
void go_live_if_needed(Value& root);
// Reads `clients_per_process` and `sweep`.
void read_process_keys(const Value& root, Written& written);

// Traits that fit whatever the scenario asks for.
RecipeTraits obliging_traits(const Written& written);
// Lays the adapter's options over the plan's, and leaves out or refuses the faults that cannot strike it.
void fit_to_adapter(Plan& plan, const RecipeSource& adapter, const RecipeTraits& traits);

}  // namespace lockstep::scenario
