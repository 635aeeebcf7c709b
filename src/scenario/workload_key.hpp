#pragma once

#include "scenario/value.hpp"
#include "workload/workload.hpp"

namespace lockstep::scenario {

// The scenario's `workload`: a built-in name, or a Lua file in `folder`.
const Workload& read_workload(const Value& root, const std::filesystem::path& folder);

// The user's own workload that a resolved scenario holds; null if it names a built-in one.
const Workload* held_workload(const Value& root);

}  // namespace lockstep::scenario
