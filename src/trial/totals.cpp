#include "trial/totals.hpp"

#include <fmt/format.h>

#include "workload/usage.hpp"

namespace lockstep::inline trial {
namespace {

std::string never_injected(const FaultSpec& spec) {
  std::string_view advice = "run longer, or list it through a profile";
  if (spec.kind->picks_key)
    advice = spec.key ? "no key with a TTL matched its `key`" : "the recipe keeps no key with a TTL";
  if (spec.command || spec.nth || spec.client || (spec.key && !spec.kind->picks_key))
    advice = "check its selector";
  return fmt::format("{} is listed by name, but was never injected; {}", spec.kind->name, advice);
}

}  // namespace

Terms terms_of(const Plan& plan) {
  return {&plan.workload(), plan.policy, plan.expected, plan.thresholds, declared_operations(plan)};
}

Totals::Totals(const Plan& plan) : plan_(plan) {
  for (const FaultSpec& spec : plan.faults) {
    evidence.injections.push_back(
        {std::string(spec.kind->name), 0, spec.by_name ? never_injected(spec) : ""});
  }
}

bool Totals::add(const std::shared_ptr<const TrialResult>& result) {
  Evidence shown{.findings = result->findings};
  for (Findings& findings : shown.findings)
    findings.example_trial = result->uncounted ? -1 : result->header.trial;
  if (!result->uncounted) {
    shown.trials = 1;
    shown.digest = result->replaced_hash.value_or(result->hash);
    shown.tally = result->tally;
    shown.demand_exceeded = result->demand_exceeded;
    for (const std::int64_t count : result->injected) shown.injections.push_back({.count = count});
  }
  const std::vector<std::string_view> checks = evidence.absorb(shown);
  for (const std::string_view check : checks) examples_[std::string(check)] = result;
  bool smaller = false;
  // A service's trials are too costly to shrink a long one far, so the shortest is the one to start from.
  for (const Findings& findings : result->findings) {
    if (!plan_.traits.is_service || !findings.untolerated()) continue;
    auto& example = examples_.at(std::string(findings.kind->name));
    if (example->uncounted || result->tally.commands >= example->tally.commands) continue;
    example = result;
    smaller = true;
  }
  return smaller || !checks.empty();
}

bool Totals::failed() const {
  return std::ranges::any_of(evidence.findings, [&](const Findings& findings) {
    const bool expected = plan_.expected && contains(*plan_.expected, findings.kind->name);
    return findings.untolerated() && plan_.requires_check(findings.kind->name) && !expected;
  });
}

}  // namespace lockstep::inline trial
