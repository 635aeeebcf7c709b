#pragma once

#include <set>

#include "workload/plan.hpp"

namespace lockstep::inline workload {

// What the code under test makes of its arguments: as a dry run shows it, or as an adapter declares it.
struct Usage {
  std::set<std::string, std::less<>> reads;  // fields of a call
  bool reads_all = false;                    // it goes through them, so it may follow any
  bool reads_later_items = false;            // it looks beyond the first of `items`
  bool drops_quantity = false;    // it hands the first item's quantity to a script that does not use it
  std::optional<Duration> lease;  // the `lease_ms` of a grant that did not wait
};

// Whether its trials may draw other settings.
bool varies(const Plan& plan);

// Whether anything in the plan depends on its recipe's usage.
bool needs_dry_run(const Plan& plan);

// Settles what the scenario left open: the time scale, the settings that trials draw, and what stays
// untested. `usage` is absent if there was no dry run.
void fit_to_usage(Plan& plan, const std::optional<Usage>& usage);

// The functions that must each succeed once in a run that passes.
std::vector<std::string> declared_operations(const Plan& plan);

}  // namespace lockstep::inline workload
