#pragma once

#include "trial/trial_result.hpp"
#include "verdict/evidence.hpp"
#include "workload/plan.hpp"

namespace lockstep::inline trial {

Terms terms_of(const Plan& plan);

// The sum of a run's trials, and the trials from which its checks have their examples.
class Totals {
 public:
  explicit Totals(const Plan& plan);

  // Returns whether the trial is now some check's example.
  bool add(const std::shared_ptr<const TrialResult>& result);
  [[nodiscard]] const TrialResult& example_of(const std::string& check) const { return *examples_.at(check); }
  // A required check is violated, and no [expect] wants that.
  [[nodiscard]] bool failed() const;

  Evidence evidence;

 private:
  const Plan& plan_;
  std::map<std::string, std::shared_ptr<const TrialResult>, std::less<>> examples_;
};

}  // namespace lockstep::inline trial
