#pragma once

#include "cli/flags.hpp"
#include "cli/out_folder.hpp"
#include "run/run.hpp"

// What the subcommands that run scenarios share.
namespace lockstep::cli {

// The flags of `run`. A subcommand that leaves some out may still use the functions below.
const std::vector<Flag>& run_flags();

scenario::Overrides overrides_of(const Flags& flags);
run::RunOptions run_options(const Flags& flags);
// The files that the operands name, at least one. `subcommand` is for the advice in errors.
std::vector<std::filesystem::path> scenario_files(const Flags& flags, std::string_view subcommand);

// Calls run(), as the next of `total` runs, and shows its progress on standard error.
void run_with_progress(const RunSpec& spec, run::RunOptions& options, OutFolder& out, report::Report& report,
                       std::size_t total);

}  // namespace lockstep::cli
