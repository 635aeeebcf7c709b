#pragma once

#include "workload/threshold.hpp"
#include "verdict/result.hpp"

namespace lockstep {

// Holds the run's figure against the threshold. Without samples it is `unknown`.
GateReport judge_threshold(const Threshold& threshold, const RunReport& run);

}  // namespace lockstep
