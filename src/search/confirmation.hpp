// To save time, `sim` fires an adapter's idle timers late, and slows polls. These reruns keep that from
// failing sound code, and from hiding a bug.
#pragma once

#include <optional>
#include <set>

#include "search/trial_runner.hpp"

namespace lockstep::search {

// The same trial with those timers on time, and if `full_speed`, with no poll slowed.
TrialResult run_punctually(TrialRunner& runner, const TrialResult& result, bool full_speed);
// Runs some of the slowed trials that pass again at full speed. Returns that run if it fails, or else
// `result`.
TrialResult sample_full_speed(TrialRunner& runner, TrialResult result);

class Confirmation {
 public:
  explicit Confirmation(const RunSpec& spec) : spec_(spec) {}

  // For a trial with a violation that does not recur when it runs punctually: that run.
  std::optional<TrialResult> replacement_for(const TrialResult& result);

 private:
  std::optional<TrialResult> refutation_of(const TrialResult& result, bool full_speed);

  const RunSpec& spec_;
  std::optional<TrialRunner> runner_;
  std::set<std::string_view> confirmed_, confirmed_at_full_speed_;  // checks
};

}  // namespace lockstep::search
