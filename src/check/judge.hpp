#pragma once

#include <deque>

#include "check/check.hpp"
#include "check/suite.hpp"
#include "check/tolerance.hpp"

namespace lockstep::inline check {

// What one check found, in one trial or in many.
struct Findings {
  const CheckKind* kind = nullptr;
  Conclusion conclusion;
  std::int64_t violations = 0;  // the tolerated ones among them
  std::int64_t tolerated = 0;
  NamedCounts tolerated_by;  // the same, by Violation::tolerated_by
  // The first violation that is not tolerated; failing that, the first.
  std::optional<Violation> example;
  std::int64_t example_trial = 0;
  // Of one trial: those that are not tolerated are all of waiting, which slowed polls can cause in sound
  // code.
  bool only_waiting = true;

  [[nodiscard]] bool untolerated() const { return violations > tolerated; }
  // Adds other trials'. Returns whether its example took the place of ours.
  bool absorb(const Findings& other);
};

// Runs all of a workload's checks on one trial, and decides which violations are tolerated.
class Judge {
 public:
  // Called when a check gets a new example, while the events around it are still at hand.
  using OnExample = std::function<void(const Findings&)>;

  Judge(const Header& header, const CheckSuite& suite, const Policy& policy, OnExample on_example = nullptr);

  void feed(const Event& event);
  // In the order of the suite.
  std::vector<Findings> finish();
  [[nodiscard]] NamedCounts counts() const;
  [[nodiscard]] bool demand_exceeded() const { return demand_ == nullptr; }

 private:
  struct Running {
    Findings findings;
    std::function<void(Violation)> report;
    std::unique_ptr<Check> check;
    std::string_view doubt;  // why there is no telling whether some violation is tolerated
  };

  void note(Running& running, Violation violation);
  std::string tolerated_by(Running& running, const Violation& violation);

  const Rules& rules_;
  const Policy& policy_;
  OnExample on_example_;
  std::unique_ptr<Demand> demand_;   // dropped once it has exceeded supply
  std::optional<std::string> void_;  // why no finding can be trusted
  std::deque<Running> running_;      // a deque, because each check refers to its `report`
  std::vector<Check*> checks_;       // those of running_ that are fed
  Tolerance tolerance_;
};

}  // namespace lockstep::inline check
