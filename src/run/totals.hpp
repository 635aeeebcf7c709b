#pragma once

#include "report/verdict.hpp"
#include "run/player.hpp"

namespace lockstep {

// The sum of a run's trials, taken in order.
class Totals {
 public:
  explicit Totals(const Plan& plan) : plan_(plan), landed_(plan.faults.size()) {}

  // Both return whether the trial is now some check's example.
  bool add(const std::shared_ptr<const Played>& played);
  // For a regression, which is judged with the rest but is no part of the digest or the counts.
  bool add_findings(const std::shared_ptr<const Played>& played);

  // The trial from which a violated check has its example.
  [[nodiscard]] const Played& example_of(const std::string& check) const { return *examples_.at(check); }
  [[nodiscard]] std::int64_t trials() const { return trials_; }
  // A required check is violated, and no [expect] wants that.
  [[nodiscard]] bool failed() const;

  // All but the witnesses. `gaps` are further reasons why a pass would prove nothing.
  void report(RunReport& report, std::vector<std::string> gaps) const;

 private:
  const Plan& plan_;
  std::int64_t trials_ = 0;
  std::uint64_t digest_ = 0;
  std::vector<Findings> findings_;
  Tally tally_;
  bool demand_exceeded_ = false;
  std::vector<std::int64_t> landed_;
  std::map<std::string, std::shared_ptr<const Played>, std::less<>> examples_;
};

}  // namespace lockstep
