#pragma once

#include "verdict/result.hpp"
#include "workload/threshold.hpp"

namespace lockstep::inline verdict {

// Holds the run's figure against the threshold. Without samples it is `unknown`.
GateReport judge_threshold(const Threshold& threshold, const RunReport& run);

}  // namespace lockstep::inline verdict
