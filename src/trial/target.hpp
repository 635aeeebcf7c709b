#pragma once

#include "targets/process/init_options.hpp"
#include "trial/run_spec.hpp"
#include "workload/client.hpp"

namespace lockstep::inline trial {

// For the targets of one plan to share.
std::shared_ptr<adapter::Snapshots> make_snapshots(const Plan& plan, const std::string& server_program);

// What the plan's adapter is told. It refers to the settings.
adapter::InitOptions init_options_of(const Plan& plan, const Settings& settings);
// Starts the adapter of a draft plan once, to learn what it declares. Throws InputError if it cannot run in
// sim.
RecipeTraits read_traits_in_sim(const Plan& draft, const std::string& server_program);

}  // namespace lockstep::inline trial
