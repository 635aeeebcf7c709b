#pragma once

#include "scenario/value.hpp"
#include "workload/threshold.hpp"
#include "workload/workload.hpp"

namespace lockstep::scenario {

std::vector<Threshold> read_gates(const Value& table, const Workload& workload);

}  // namespace lockstep::scenario
