#include "report/verdict.hpp"

#include <fmt/core.h>

namespace lockstep {
namespace {

CheckReport report_of(const Findings& findings, const Policy& policy,
                      const std::vector<std::string>& expected) {
  const std::string name(findings.kind->name);
  const bool violated = findings.violations > 0;
  return {.name = name,
          .result = violated ? Result::violated : findings.conclusion.result,
          .reason = violated ? "" : findings.conclusion.reason,
          .required = contains(policy.required, name) || contains(expected, name),
          .expected = contains(expected, name),
          .violations = findings.violations,
          .tolerated = findings.tolerated};
}

std::vector<std::string> why_inconclusive(const Evidence& evidence, const Policy& policy) {
  if (evidence.successes == 0) return {"no call succeeded, so the checks had nothing to judge"};
  std::vector<std::string> reasons = evidence.gaps;
  if (!evidence.demand_exceeded) reasons.push_back(Demand::shortfall(evidence.workload));
  bool any_judged = false;
  for (const Findings& findings : evidence.findings) {
    const Conclusion& conclusion = findings.conclusion;
    const std::string_view name = findings.kind->name;
    if (!contains(policy.required, name)) continue;
    any_judged = any_judged || conclusion.result != Result::skipped;
    const bool named_in_vain = conclusion.result == Result::skipped && contains(policy.named, name);
    if (conclusion.result == Result::unknown || named_in_vain) {
      reasons.push_back(
          fmt::format("{} is required, but {}: {}", name, name_of(conclusion.result), conclusion.reason));
    }
  }
  if (!any_judged && reasons.empty()) reasons.emplace_back("no required check applies");
  return reasons;
}

}  // namespace

void decide(const Evidence& evidence, const Policy& policy,
            const std::optional<std::vector<std::string>>& expected, RunReport& report) {
  const std::vector<std::string> wanted = expected.value_or(std::vector<std::string>());
  bool surprise = false;
  for (const Findings& findings : evidence.findings) {
    const CheckReport& check = report.checks.emplace_back(report_of(findings, policy, wanted));
    surprise = surprise || check.decisive() != check.expected;
    if (check.expected && !check.decisive())
      report.reasons.push_back(check.name + " was expected to be violated, but was not");
  }
  if (surprise) {
    report.verdict = Verdict::fail;
    return;
  }
  // A proven violation, here an expected one, outranks whatever else the run left open.
  if (wanted.empty()) report.reasons = why_inconclusive(evidence, policy);
  report.verdict = report.reasons.empty() ? Verdict::pass : Verdict::inconclusive;
}

Verdict overall_verdict(const std::vector<RunReport>& runs) {
  const auto any = [&](Verdict verdict) {
    return std::ranges::find(runs, verdict, &RunReport::verdict) != runs.end();
  };
  if (any(Verdict::fail)) return Verdict::fail;
  return any(Verdict::pass) && !any(Verdict::inconclusive) ? Verdict::pass : Verdict::inconclusive;
}

}  // namespace lockstep
