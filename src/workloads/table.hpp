// The workloads, which the build finds by their folders: each has a workload.cpp that defines
// NAME_workload(); and those in Lua. This table is all that other modules see of them.
#pragma once

#include "workload/workload.hpp"

namespace lockstep::inline workloads {

// By name.
const std::vector<const Workload*>& all_workloads();
Schemas all_schemas();
// The same with a scenario's workload, which may be a user's own. It hides a built-in one of its name.
std::vector<const Workload*> workloads_with(const Workload* expected);
std::vector<std::string> workload_names(const std::vector<const Workload*>& workloads = all_workloads());
// Null if there is none of exactly that name.
const Workload* find_workload(std::string_view name);

// A user's own. The same file always gives the same Workload. `taken_names` may name neither it nor a
// parameter. Throws InputError.
const Workload& load_workload(const WorkloadFile& file, const std::vector<std::string>& taken_names = {});
// Built in or loaded.
const Workload& workload_of(const Schema& schema);

// Those of the built-in workloads: one of each name, in the order in which reports show them.
const std::vector<const CheckKind*>& all_checks();
const CheckKind* find_check(std::string_view name);

}  // namespace lockstep::inline workloads
