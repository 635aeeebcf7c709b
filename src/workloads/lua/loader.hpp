#pragma once

#include "workload/workload.hpp"

namespace lockstep::inline workloads::in_lua {

// Those of workloads/, at the top of the repository.
std::vector<const Workload*> built_in();

// The same file always gives the same Workload. Throws InputError.
const Workload& load(const WorkloadFile& file, const std::vector<std::string>& taken_names);
// Null if `load` did not make it.
const Workload* loaded_with(const Schema& schema);

}  // namespace lockstep::inline workloads::in_lua
