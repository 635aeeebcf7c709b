#pragma once

#include "targets/process/process_target.hpp"
#include "trial/run_spec.hpp"
#include "workload/client.hpp"

namespace lockstep::inline trial {

// For the targets of one plan to share.
std::shared_ptr<adapter::SnapshotPool> make_snapshots(const Plan& plan, const std::string& server_program);

// What the plan's adapter is told. It refers to the settings.
adapter::InitOptions init_options_of(const Plan& plan, const Settings& settings);
// An adapter or a service. Without a simulation it is in `live`, and this returns when its processes are
// ready.
std::unique_ptr<Target> make_process_target(World& world, adapter::InitOptions init_options,
                                            std::optional<adapter::Simulation> simulation = std::nullopt);
// Starts the adapter of a draft plan once, to learn what it declares. Throws InputError if it cannot run in
// sim.
RecipeTraits read_traits_in_sim(const Plan& draft, const std::string& server_program);

}  // namespace lockstep::inline trial
