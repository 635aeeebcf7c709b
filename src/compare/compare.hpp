#pragma once

#include "compare/plan.hpp"
#include "run/run.hpp"

namespace lockstep {

// Calls run() with these options and the report.
using Runner = std::function<void(const RunSpec&, RunOptions, Report&)>;

// Plays the bouts, and ranks the recipes. After an interrupt it gives what it has, if that is anything.
Report compare(const ComparePlan& plan, const RunOptions& options, const Runner& runner);

}  // namespace lockstep
