#pragma once

#include "compare/comparison.hpp"
#include "compare/scenarios.hpp"
#include "run/prepare.hpp"

namespace lockstep::compare {

// One run of a comparison, and what it is for.
struct ComparisonRun {
  RunSpec run_spec;
  std::size_t contender = 0;
  std::optional<std::size_t> column;  // that it fills; absent for a run under load
  bool headline = false;              // under load: its figures are the table's
  std::optional<std::size_t> point;   // under load: its figures are this point's
};

struct ComparePlan {
  Comparison blank;  // with nothing shown or measured yet
  std::vector<ComparisonRun> entries;
};

// Readies each recipe of a scenario, in order.
using SpecMaker = std::function<std::vector<RunSpec>(const scenario::Scenario&)>;

// The runs in their order: under faults first, and then the rounds under load, every other one backwards, so
// that a drift of the machine favours nobody. All bad input is found here.
ComparePlan plan_comparison(const Compared& compared, const SpecMaker& assigner);

}  // namespace lockstep::compare
