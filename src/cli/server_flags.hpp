#pragma once

#include "cli/flags.hpp"
#include "run/prepare.hpp"

// Which server a subcommand runs on: ours, or the user's.
namespace lockstep::cli {

// `flags`, and then --redis and those that go with it.
std::vector<Flag> with_redis_flags(std::vector<Flag> flags);

// Nothing without --redis. It makes no connection. Throws InputError.
std::optional<ExternalOptions> external_options_of(const Flags& flags);

// Every recipe of every scenario, on the servers that --server or --redis names.
std::vector<RunSpec> prepare_runs(const Flags& flags, const std::vector<scenario::Scenario>& scenarios);

}  // namespace lockstep::cli
