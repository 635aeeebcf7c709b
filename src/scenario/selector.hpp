#pragma once

#include <filesystem>

#include "faults/table.hpp"
#include "scenario/value.hpp"
#include "scenario/written.hpp"
#include "workload/workload.hpp"

namespace lockstep::scenario {

// A table such as { name = "delay", at = "reply", nth = 2 }, held against what that fault can do.
FaultSpec read_selector(const Value& table, int clients);

std::vector<std::string> selector_keys();

struct FaultScope {
  const Workload* workload = nullptr;
  int clients = 0;
  const Written* written = nullptr;  // for the mode and the topology; null: any
};

// Flattens a list of faults, profiles and selectors, in the order written. `folder` is where the list's file
// lies.
std::vector<FaultSpec> read_faults(const Value& list, FaultScope scope, const std::filesystem::path& folder);

// The names of the faults in a list of faults and profiles.
std::vector<std::string> read_fault_names(const Value& list, const Workload& workload,
                                          const std::filesystem::path& folder);

}  // namespace lockstep::scenario
