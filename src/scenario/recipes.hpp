#pragma once

#include "scenario/scenario.hpp"
#include "scenario/value.hpp"
#include "scenario/written.hpp"

namespace lockstep::scenario {

// The file that a recipe's name means at that place, whether or not it exists.
std::filesystem::path recipe_file(const std::string& typed, const Value& place,
                                  const std::filesystem::path& folder);

// The same for every way to write one entry of `recipes`.
std::filesystem::path entry_identity(const RecipeSource& entry);
// The file need not exist.
RecipeSource read_entry(const Value& item, const std::filesystem::path& folder);

// Puts the scenario's own adapter or service, one of `own`, in the place of each --recipe that has its name.
void pick_named_entries(Value& root, const Value::List& own, const std::filesystem::path& folder);

// At least one, each existing and listed once.
std::vector<RecipeSource> read_recipes(const Value& root, const Workload& workload,
                                       const std::filesystem::path& folder);

// Adapters and sweeps, which both may need real time:

// An entry of `recipes` that is a table.
RecipeSource read_adapter(const Value& entry, const std::filesystem::path& folder);

// A sweep runs in live. So does an adapter, if the scenario asks for something that only live has, and the
// flags for nothing that only sim has.
void go_live_if_needed(Value& root, bool needs_sim);
// With --redis. It comes first, since the advice to choose a topology for such a fault would not help.
void refuse_faults_of_own_servers(const Value& root);
// For a scenario that is in sim: whether it says so of its adapters.
bool insists_on_sim(const Value& root);
// Reads `clients_per_process` and `sweep`.
void read_process_keys(const Value& root, Plan& plan);

// Lays the adapter's options over the plan's, and leaves out or refuses the faults that cannot be injected
// into it.
void fit_to_adapter(Plan& plan, const RecipeSource& adapter, const RecipeTraits& traits);

}  // namespace lockstep::scenario
