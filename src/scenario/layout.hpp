#pragma once

#include "faults/table.hpp"
#include "scenario/written.hpp"

namespace lockstep::scenario {

// Servers that talk to each other keep real time.
bool has_simulable_topology(const Value& root);

// `topology` and `nodes`, and the default prefix that goes with them.
void read_layout(const Value& root, Written& written);

// What default keys begin with: on a cluster one hash tag, so that a recipe may use any of them together.
std::string_view default_tag(redis::Layout layout);

// A selector's `how` and `nodes`.
void read_server_selector(const Value& table, FaultSpec& spec);

// Why the fault cannot be injected there, if it cannot.
std::optional<std::string> why_inapplicable(const FaultSpec& spec, const Written& written);

// Left to its default, a cluster has replicas only if a failover needs them.
void add_replicas_for_failover(Written& written);

}  // namespace lockstep::scenario
