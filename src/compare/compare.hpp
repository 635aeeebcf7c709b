#pragma once

#include "compare/plan.hpp"
#include "run/run.hpp"

namespace lockstep::compare {

// Calls run() with these options and the report.
using Runner = std::function<void(const RunSpec&, run::RunOptions, report::Report&)>;

// Plays the bouts, and ranks the recipes. After an interrupt it gives what it has, if that is anything.
report::Report compare(const ComparePlan& plan, const run::RunOptions& options, const Runner& runner);

}  // namespace lockstep::compare
