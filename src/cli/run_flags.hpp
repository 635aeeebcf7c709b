#pragma once

#include "cli/out_folder.hpp"
#include "cli/subcommands.hpp"
#include "report/json.hpp"
#include "run/run.hpp"
#include "scenario/scenario.hpp"

// What the subcommands that run scenarios share.
namespace lockstep::cli {

// The flags of `run`. A subcommand that leaves some out may still use the functions below.
const std::vector<Flag>& run_flags();

scenario::Overrides overrides_of(const Flags& flags);
run::RunOptions run_options(const Flags& flags);
// What to type in order to run that recipe.
std::string command_for_recipe(const std::string& file);
// The files that the operands name, at least one. `subcommand` is for the advice in errors.
std::vector<std::filesystem::path> scenario_files(const Flags& flags, std::string_view subcommand);

std::optional<report::Shard> shard_of(const Flags& flags);

// Shards add up to the whole run only if its trials are fixed beforehand.
void refuse_unshardable(const Flags& flags, const std::vector<scenario::Scenario>& scenarios);

// Nothing without --redis. It makes no connection. Throws InputError.
std::optional<ExternalOptions> external_options_of(const Flags& flags);

}  // namespace lockstep::cli
