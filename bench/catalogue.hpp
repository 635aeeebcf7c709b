#pragma once

#include "run/prepare.hpp"
#include "scenario/library.hpp"
#include "trial/run_trial.hpp"

// What the benchmarks over broken recipes share.
namespace lockstep::bench {

inline std::string row_name(const Plan& plan) {
  return plan.recipe + " in " + std::filesystem::path(plan.scenario).filename().string();
}

inline bool is_wanted(const std::string& name, const std::vector<std::string>& parts) {
  return parts.empty() || std::ranges::any_of(parts, [&](const std::string& part) {
           return name.find(part) != std::string::npos;
         });
}

// The runs of these scenarios that are expected to violate a check, and whose name has one of the parts,
// if any are given.
inline std::vector<RunSpec> broken_rows(const std::string& scenario_argument,
                                        const std::vector<std::string>& parts) {
  std::vector<scenario::Scenario> scenarios;
  for (const auto& file : scenario::find_scenarios(scenario_argument))
    scenarios.push_back(scenario::Scenario::load(file, {}));
  std::vector<RunSpec> rows = run::prepare(scenarios, {"redis-server"});
  std::erase_if(rows, [&](const RunSpec& row) {
    const Plan& plan = row.plan;
    const bool runs = plan.settings.mode == Mode::sim && row.missing_commands.empty();
    return !runs || !is_wanted(row_name(plan), parts) || !plan.expected || plan.expected->empty();
  });
  for (RunSpec& row : rows) row = fitted_for_sim(row);
  return rows;
}

// Of at least one value.
inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace lockstep::bench
