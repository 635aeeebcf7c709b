#include "run/totals.hpp"

#include <fmt/core.h>

namespace lockstep {
namespace {

std::string never_struck(const FaultSpec& spec) {
  std::string_view advice = "run longer, or list it through a profile";
  if (spec.kind->picks_key)
    advice = spec.key ? "no key with a TTL matched its `key`" : "the recipe keeps no key with a TTL";
  if (spec.command || spec.nth || spec.client || (spec.key && !spec.kind->picks_key))
    advice = "check its aim";
  return fmt::format("{} is listed by name, but never struck; {}", spec.kind->name, advice);
}

}  // namespace

bool Totals::add(const std::shared_ptr<const Played>& played) {
  ++trials_;
  digest_ += played->hash;
  tally_.absorb(played->tally);
  demand_exceeded_ = demand_exceeded_ || played->demand_exceeded;
  for (std::size_t fault = 0; fault < landed_.size(); ++fault) landed_[fault] += played->landed[fault];
  return add_findings(played);
}

bool Totals::add_findings(const std::shared_ptr<const Played>& played) {
  bool example = false;
  findings_.resize(played->findings.size());
  for (std::size_t check = 0; check < findings_.size(); ++check) {
    if (!findings_[check].absorb(played->findings[check])) continue;
    examples_[std::string(findings_[check].kind->name)] = played;
    example = true;
  }
  return example;
}

bool Totals::failed() const {
  return std::ranges::any_of(findings_, [&](const Findings& findings) {
    const bool expected = plan_.expected && contains(*plan_.expected, findings.kind->name);
    return findings.unexcused() && contains(plan_.policy.required, findings.kind->name) && !expected;
  });
}

void Totals::report(RunReport& report, std::vector<std::string> gaps) const {
  report.trials = trials_;
  report.digest = digest_;
  report.tally = tally_;
  for (std::size_t fault = 0; fault < landed_.size(); ++fault) {
    const FaultSpec& spec = plan_.faults[fault];
    report.faults[std::string(spec.kind->name)] += landed_[fault];
    if (spec.by_name && landed_[fault] == 0) gaps.push_back(never_struck(spec));
  }
  const Evidence evidence{plan_.settings.rules.workload, findings_, tally_.successes, demand_exceeded_,
                          std::move(gaps)};
  decide(evidence, plan_.policy, plan_.expected, report);
}

}  // namespace lockstep
