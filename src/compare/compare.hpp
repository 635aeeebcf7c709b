// Runs several recipes under one scenario, with each fault and under load, and ranks them. All are held to
// the same checks, and only one that was shown to be safe gets a place.
#pragma once

#include "compare/comparison.hpp"
#include "run/prepare.hpp"
#include "run/run.hpp"
#include "scenario/scenario.hpp"

namespace lockstep::compare {

// The flags of a comparison alone, as they were typed.
struct CompareFlags {
  std::optional<std::string> repeats;
  std::optional<std::string> vary;  // "clients=2,8,32" or "none"
};

// One scenario in the shapes that a comparison runs it in.
struct Compared {
  scenario::Scenario live;                // as written; for the faults that only `live` can show
  std::optional<scenario::Scenario> sim;  // without its faults; absent if nothing of it can be simulated
  scenario::Scenario load;                // without faults, for the figures
  std::vector<scenario::Scenario> curve;  // the same, at each of the points
  int repeats = 0;
  std::string varied;
  std::vector<std::int64_t> points;
};

// Reads [compare] too. Throws InputError.
Compared load_compared(const std::filesystem::path& file, const scenario::Overrides& overrides,
                       const CompareFlags& flags);

// One run of a comparison, and what it is for.
struct ComparisonRun {
  RunSpec spec;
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
ComparePlan plan_comparison(const Compared& compared, const SpecMaker& make_specs);

// Calls run() with these options and the report.
using Runner = std::function<void(const RunSpec&, run::RunOptions, report::Report&)>;

// Performs the runs, and ranks the recipes. After an interrupt it gives what it has, if that is anything.
report::Report compare(const ComparePlan& plan, const run::RunOptions& options, const Runner& runner);

}  // namespace lockstep::compare
