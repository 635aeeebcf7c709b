#pragma once

#include "workload/threshold.hpp"
#include "scenario/value.hpp"

namespace lockstep::scenario {

std::vector<Threshold> read_gates(const Value& table, Workload workload);

}  // namespace lockstep::scenario
