#pragma once

#include "scenario/scenario.hpp"
#include "scenario/written.hpp"

// What a scenario has to do for adapters and sweeps, which both need real time.
namespace lockstep::scenario {

// An entry of `recipes` that is a table.
RecipeSource read_adapter(const Value& entry, const std::filesystem::path& folder);

// A sweep runs in live. So does an adapter, if the scenario asks for something that only live has, and the
// flags for nothing that only sim has.
void go_live_if_needed(Value& root, bool needs_sim);
// For a scenario that is in sim: whether it says so of its adapters.
bool insists_on_sim(const Value& root);
// Reads `clients_per_process` and `sweep`.
void read_process_keys(const Value& root, Written& written);

// Lays the adapter's options over the plan's, and leaves out or refuses the faults that cannot strike it.
void fit_to_adapter(Plan& plan, const RecipeSource& adapter, const RecipeTraits& traits);

}  // namespace lockstep::scenario
