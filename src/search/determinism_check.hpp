#pragma once

#include <set>

#include "search/trial_runner.hpp"
#include "verdict/result.hpp"

namespace lockstep::search {

// Plays the trial again, and says how that went otherwise, if it did.
std::optional<std::string> difference_of_rerun(TrialRunner& runner, const TrialResult& trial_result);
void note_difference(const std::string& difference, RunReport& report);

// An adapter's idle timers fire late, which saves most of a trial's time, but slows code that counts short
// sleeps. This is the same trial with those timers on time.
TrialResult play_punctually(TrialRunner& runner, const TrialResult& trial_result);

// Proves that trials repeat, by playing a few in every hundred again. It has a server of its own, because
// the order of SCAN or SMEMBERS differs only from one server process to the next.
class DeterminismCheck {
 public:
  explicit DeterminismCheck(const RunSpec& run_spec) : run_spec_(run_spec) {}

  void consider(const TrialResult& trial_result, RunReport& report);
  // For an adapter's trial with a violation that may come of late timers: the same trial with none.
  std::optional<TrialResult> replacement_for(const TrialResult& trial_result);

 private:
  const RunSpec& run_spec_;
  std::optional<TrialRunner> runner_;
  std::int64_t considered_ = 0;
  std::set<std::string_view> confirmed_;  // checks
};

}  // namespace lockstep::search
