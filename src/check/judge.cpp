#include "check/judge.hpp"

#include "check/table.hpp"

namespace lockstep {
namespace {

int weight(const Conclusion& conclusion) {
  if (conclusion.unjudged) return 3;
  if (conclusion.result == Result::held) return 2;
  return conclusion.result == Result::unknown ? 1 : 0;
}

}  // namespace

bool Findings::absorb(const Findings& other) {
  const bool better_example =
      other.example && (!example || std::pair(!other.unexcused(), other.example_trial) <
                                        std::pair(!unexcused(), example_trial));
  if (better_example) {
    example = other.example;
    example_trial = other.example_trial;
  }
  if (kind == nullptr || weight(other.conclusion) > weight(conclusion)) conclusion = other.conclusion;
  kind = other.kind;
  violations += other.violations;
  tolerated += other.tolerated;
  return better_example;
}

Judge::Judge(const Header& header, const Policy& policy, OnExample on_example)
    : policy_(policy), span_(header.rules.span()), on_example_(std::move(on_example)), demand_(header.rules) {
  for (const CheckKind& kind : all_checks()) {
    if (!kind.applies_to(header.rules.workload)) continue;
    Running& running = running_.emplace_back();
    running.findings.kind = &kind;
    running.report = [this, &running](Violation violation) { note(running, std::move(violation)); };
    running.check = kind.make({header, running.report});
  }
}

void Judge::feed(const Event& event) {
  if (event.as<Exchange>() != nullptr) return;
  if (const auto* start = event.as<FaultStart>()) {
    faults_.push_back({start->name, event.process, start->keys, event.time, never, start->id});
  } else if (const auto* end = event.as<FaultEnd>()) {
    const auto fault = std::ranges::find(faults_.rbegin(), faults_.rend(), end->id, &Fault::id);
    if (fault != faults_.rend()) {
      fault->end = event.time;
      if (end->missed) fault->name.clear();
    }
  } else if (const auto* stall = event.as<Stall>()) {
    stalls_.emplace_back(stall->since, event.time);
  }
  demand_.feed(event);
  for (Running& running : running_) running.check->feed(event);
}

std::vector<Findings> Judge::finish() {
  std::vector<Findings> all;
  for (Running& running : running_) {
    running.findings.conclusion = running.check->finish();
    if (running.in_doubt) {
      running.findings.conclusion = Conclusion::gave_up(
          "it was violated under a fault while the machine stalled, and either may be the cause; use a "
          "longer TTL or sim");
    }
    all.push_back(std::move(running.findings));
  }
  return all;
}

void Judge::note(Running& running, Violation violation) {
  Findings& findings = running.findings;
  const bool excused = tolerated(*findings.kind, violation) || excused_by_stall(running, violation);
  const bool better_example = !findings.example || (!excused && !findings.unexcused());
  ++findings.violations;
  if (excused) ++findings.tolerated;
  if (!better_example) return;
  findings.example = std::move(violation);
  if (on_example_) on_example_(findings);
}

bool Judge::excused_by_stall(Running& running, const Violation& violation) const {
  const Timing timing = running.findings.kind->timing;
  if (timing == Timing::any) return false;
  auto stall = std::ranges::lower_bound(stalls_, violation.since, {}, &std::pair<Time, Time>::second);
  if (stall == stalls_.end() || stall->first > violation.at) return false;
  const auto struck_meanwhile = [&](const Fault& fault) {
    return fault.start >= violation.since && fault.start <= violation.at &&
           contains(violation.processes, fault.process);
  };
  if (timing == Timing::timely_waits || std::none_of(faults_.rbegin(), faults_.rend(), struck_meanwhile))
    return true;

  Duration stalled{};
  for (; stall != stalls_.end() && stall->first <= violation.at; ++stall) {
    stalled += std::min(stall->second, violation.at) - std::max(stall->first, violation.since);
  }
  // Holds take up to half the TTL, so it takes more than a brief stall to outlast a lease.
  const bool long_enough = stalled >= span_ / 4;
  running.in_doubt = running.in_doubt || long_enough;
  return long_enough;
}

bool Judge::tolerated(const CheckKind& kind, const Violation& violation) const {
  const auto listed = policy_.tolerate.find(kind.name);
  if (listed == policy_.tolerate.end()) return false;
  return std::any_of(faults_.rbegin(), faults_.rend(), [&](const Fault& fault) {
    if (fault.start > violation.at || fault.end < violation.since || !contains(listed->second, fault.name))
      return false;
    if (fault.process != Process::harness) return contains(violation.processes, fault.process);
    return fault.keys.empty() || std::ranges::find_first_of(fault.keys, violation.keys) != fault.keys.end();
  });
}

}  // namespace lockstep
