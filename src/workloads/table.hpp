// The workloads, which the build finds by their folders: each has a workload.cpp that defines
// NAME_workload(). This table is all that other modules see of them.
#pragma once

#include "workload/workload.hpp"

namespace lockstep::inline workloads {

// By name.
const std::vector<const Workload*>& all_workloads();
Schemas all_schemas();
std::vector<std::string> workload_names();
// Null if there is none of exactly that name.
const Workload* find_workload(std::string_view name);

// One of each name, in the order in which reports show them.
const std::vector<const CheckKind*>& all_checks();
const CheckKind* find_check(std::string_view name);

}  // namespace lockstep::inline workloads
