#pragma once

#include <optional>

#include "search/trial_runner.hpp"
#include "verdict/result.hpp"

namespace lockstep::search {

// The first command in which two runs of a trial differ, as a sentence; `earlier` and `later` say when each
// was run. Nothing if their commands and replies are all alike.
std::optional<std::string> first_difference(const TrialResult& first, std::string_view earlier,
                                            const TrialResult& second, std::string_view later);

// The decisions that the trial never asked for, in words. Those that only leave out iterations are of no
// interest.
std::vector<std::string> unused_decisions(const Decisions& decisions, const TrialResult& result);

// Runs the trial again, and says how that went otherwise, if it did.
std::optional<std::string> difference_of_rerun(TrialRunner& runner, const TrialResult& result);
void note_difference(const std::string& difference, RunReport& report);

// Proves that trials repeat, by running a few in every hundred again. It has a server of its own, because
// the order of SCAN or SMEMBERS differs only from one server process to the next.
class DeterminismCheck {
 public:
  explicit DeterminismCheck(const RunSpec& spec) : spec_(spec) {}

  void consider(const TrialResult& result, RunReport& report);

 private:
  const RunSpec& spec_;
  std::optional<TrialRunner> runner_;
  std::int64_t considered_ = 0;
};

}  // namespace lockstep::search
