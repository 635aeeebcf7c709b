#pragma once

#include "cli/flags.hpp"
#include "report/json.hpp"
#include "scenario/scenario.hpp"

// Both throw InputError.
namespace lockstep::cli {

std::optional<report::Shard> shard_of(const Flags& flags);

// Shards add up to the whole run only if its trials are fixed beforehand.
void refuse_unshardable(const Flags& flags, const std::vector<scenario::Scenario>& scenarios);

}  // namespace lockstep::cli
