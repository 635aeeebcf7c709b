#include "check/judge.hpp"

#include <cassert>

namespace lockstep::inline check {
namespace {

int weight(const Conclusion& conclusion) {
  if (conclusion.unjudged) return 3;
  if (conclusion.result == Result::held) return 2;
  return conclusion.result == Result::unknown ? 1 : 0;
}

}  // namespace

bool Findings::absorb(const Findings& other) {
  const bool better_example =
      other.example && (!example || std::pair(!other.untolerated(), other.example_trial) <
                                        std::pair(!untolerated(), example_trial));
  if (better_example) {
    example = other.example;
    example_trial = other.example_trial;
  }
  if (kind == nullptr || weight(other.conclusion) > weight(conclusion)) conclusion = other.conclusion;
  kind = other.kind;
  violations += other.violations;
  tolerated += other.tolerated;
  for (const auto& [cause, count] : other.tolerated_by) tolerated_by[cause] += count;
  return better_example;
}

Judge::Judge(const Header& header, const CheckSuite& suite, const Policy& policy, OnExample on_example)
    : rules_(header.rules),
      policy_(policy),
      on_example_(std::move(on_example)),
      demand_(suite.demand(header.rules)),
      tolerance_(header.rules.time_scale()) {
  for (const CheckKind& kind : suite.kinds) {
    Running& running = running_.emplace_back();
    running.findings.kind = &kind;
    running.report = [this, &running](Violation violation) { note(running, std::move(violation)); };
    running.check = kind.make({header, running.report});
    checks_.push_back(running.check.get());
  }
  suite.share(checks_);
}

void Judge::feed(const Event& event) {
  // Of all the commands, only those that failed concern a check.
  if (const auto* command = event.as<Exchange>(); command != nullptr && !command->reply.starts_with("ERR"))
    return;
  tolerance_.feed(event);
  if (demand_ && demand_->feed(rules_, event)) demand_.reset();
  if (const auto* doubt = event.as<Doubt>(); doubt != nullptr && doubt->voids_checks) void_ = doubt->reason;
  for (Check* check : checks_) check->feed(event);
}

std::vector<Findings> Judge::finish() {
  std::vector<Findings> all;
  for (Running& running : running_) {
    running.findings.conclusion = running.check->finish();
    assert((running.findings.violations > 0) == running.findings.example.has_value());
    if (!running.doubt.empty()) running.findings.conclusion = Conclusion::gave_up(std::string(running.doubt));
    all.push_back(void_ ? Findings{running.findings.kind, Conclusion::no_evidence(*void_)}
                        : std::move(running.findings));
  }
  return all;
}

NamedCounts Judge::counts() const {
  NamedCounts counts;
  for (const Running& running : running_) running.check->add_counts(counts);
  return counts;
}

void Judge::note(Running& running, Violation violation) {
  Findings& findings = running.findings;
  violation.tolerated_by = tolerated_by(running, violation);
  const bool tolerated = !violation.tolerated_by.empty();
  const bool better_example = !findings.example || (!tolerated && !findings.untolerated());
  ++findings.violations;
  if (tolerated) {
    ++findings.tolerated;
    ++findings.tolerated_by[violation.tolerated_by];
  }
  if (!tolerated && !violation.of_waiting && findings.kind->timing != Timing::timely_waits)
    findings.only_waiting = false;
  if (!better_example) return;
  findings.example = std::move(violation);
  if (on_example_) on_example_(findings);
}

// Empty if nothing tolerates it. One that may be tolerated does not fail the run, but keeps the check from
// holding.
std::string Judge::tolerated_by(Running& running, const Violation& violation) {
  using enum Tolerance::Answer;
  const CheckKind& kind = *running.findings.kind;
  const auto listed = policy_.tolerate.find(kind.name);
  const auto by_fault =
      listed == policy_.tolerate.end() ? no : tolerance_.by_fault(violation, listed->second);
  if (by_fault == yes) return tolerance_.last_met();
  const auto by_stall =
      tolerance_.by_stall(violation, violation.stall_explains ? Timing::timely_waits : kind.timing);
  if (by_stall == yes) return std::string(stall_cause);
  if (by_fault == too_brief)
    return std::string(tolerance_.by_stall(violation, Timing::timely_waits) == no ? "" : stall_cause);
  if (by_stall == stall_or_fault) {
    running.doubt =
        "it was violated under a fault while the machine stalled, and either may be the cause; use a "
        "longer TTL, or sim if the scenario can run there";
  } else if (by_fault == forgotten || by_stall == forgotten) {
    running.doubt =
        "a violation reaches back beyond the faults or stalls that are remembered, and one of those may "
        "tolerate it; use a shorter run";
  }
  if (by_fault != no) return tolerance_.last_met();
  return std::string(by_stall == no ? "" : stall_cause);
}

}  // namespace lockstep::inline check
