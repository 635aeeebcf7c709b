#include "verdict/verdict.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "verdict/gates.hpp"

namespace lockstep::inline verdict {
namespace {

CheckReport report_of(const Findings& findings, const Terms& terms) {
  const std::string name(findings.kind->name);
  const bool violated = findings.violations > 0;
  return {.name = name,
          .result = violated ? Result::violated : findings.conclusion.result,
          .reason = violated ? "" : findings.conclusion.reason,
          .required = contains(terms.policy.required, name),
          .expected = terms.expected && contains(*terms.expected, name),
          .violations = findings.violations,
          .tolerated = findings.tolerated};
}

void fill_in(const Evidence& evidence, const Terms& terms, RunReport& report) {
  report.trials = evidence.trials;
  report.digest = evidence.digest;
  report.tally = evidence.tally;
  report.interrupted = evidence.tally.interrupted;
  for (const auto& [op, latency] : evidence.tally.latency) report.latency[op] = latency.percentiles();
  for (const Evidence::Injections& injections : evidence.injections)
    report.faults[injections.fault] += injections.count;
  for (const auto& [fault, count] : report.faults) {
    const auto told = [&name = fault](const std::string& gap) { return gap.starts_with(name + ":"); };
    const FaultKind* kind = find_fault(fault);
    if (count == 0 && std::ranges::none_of(report.not_tested, told))
      report.not_tested.push_back(fault + (kind != nullptr && kind->picks_key
                                               ? ": it met no key that was soon to expire"
                                               : ": it was never injected"));
  }
  for (const Findings& findings : evidence.findings) report.checks.push_back(report_of(findings, terms));
  for (const Threshold& threshold : terms.thresholds)
    report.gates.push_back(judge_threshold(threshold, report));
}

std::string undecided(const Findings& findings) {
  return fmt::format("{} is required, but {}: {}", findings.kind->name, name_of(findings.conclusion.result),
                     findings.conclusion.reason);
}

// A proven violation, an expected one too, outranks a want of evidence; but not a check that gave up.
std::vector<std::string> why_unfinished(const Evidence& evidence, const Terms& terms) {
  std::vector<std::string> reasons;
  for (const Findings& findings : evidence.findings) {
    const bool open = findings.conclusion.unjudged && !findings.untolerated();
    if (open && contains(terms.policy.required, findings.kind->name)) reasons.push_back(undecided(findings));
  }
  return reasons;
}

std::vector<std::string> why_inconclusive(const Evidence& evidence, const Terms& terms) {
  if (evidence.tally.successes == 0) return {"no call succeeded, so the checks had nothing to judge"};
  std::vector<std::string> reasons = evidence.gaps;
  if (!evidence.demand_exceeded) reasons.push_back(std::string(terms.workload->checks.low_demand));
  for (const Evidence::Injections& injections : evidence.injections) {
    if (injections.count == 0 && !injections.complaint.empty()) reasons.push_back(injections.complaint);
  }
  for (const std::string& op : terms.operations) {
    if (!evidence.tally.succeeded.contains(op)) reasons.push_back(fmt::format("`{}` never succeeded", op));
  }
  bool any_judged = false;
  for (const Findings& findings : evidence.findings) {
    const Conclusion& conclusion = findings.conclusion;
    const std::string_view name = findings.kind->name;
    if (!contains(terms.policy.required, name)) continue;
    const bool named = contains(terms.policy.named, name);
    const bool vacuous = findings.kind->may_lack_evidence && !named && !conclusion.unjudged;
    any_judged = any_judged || conclusion.result != Result::skipped;
    if (conclusion.result == Result::unknown ? !vacuous : conclusion.result == Result::skipped && named)
      reasons.push_back(undecided(findings));
  }
  if (!any_judged && reasons.empty()) reasons.emplace_back("no required check applies");
  return reasons;
}

}  // namespace

void decide(const Evidence& evidence, const Terms& terms, const Judging& judging, RunReport& report) {
  fill_in(evidence, terms, report);
  if (judging.baseline != nullptr) judging.baseline->compare(report);

  const bool partial = judging.partial || report.interrupted;
  bool failed = false;
  for (CheckReport& check : report.checks) {
    if (check.expected && !check.decisive()) {
      report.reasons.push_back(check.name + " was expected to be violated, but was not" +
                               (partial ? " in the trials that ran" : ""));
      check.expected = !partial;
    }
    failed = failed || check.fails();
  }
  for (GateReport& gate : report.gates) {
    // A rate, a share or a percentile of the whole run may have been within its bound.
    if (report.interrupted && gate.result == Result::violated) gate.result = Result::unknown;
    if (gate.result != Result::held)
      report.reasons.push_back(fmt::format("gate {}: {}", gate.name, gate.summary));
    failed = failed || gate.result == Result::violated;
  }
  if (!failed) {
    const bool proven = std::ranges::any_of(report.checks, &CheckReport::expected);
    std::ranges::move((proven ? why_unfinished : why_inconclusive)(evidence, terms),
                      std::back_inserter(report.reasons));
  }
  // What did not fail may have failed in the part that was cut, or that went unseen.
  std::vector<std::string>& remarks = failed ? report.notes : report.reasons;
  if (report.interrupted) remarks.insert(remarks.begin(), "interrupted before its time was up");
  remarks.insert(remarks.begin(), evidence.tally.doubts.begin(), evidence.tally.doubts.end());
  std::ranges::copy_if(evidence.gaps, std::back_inserter(report.notes),
                       [&](const std::string& gap) { return !contains(report.reasons, gap); });
  for (const std::string& warning : load_warnings(report.load, *terms.workload))
    report.notes.push_back("warning: " + warning);
  report.verdict = report.reasons.empty() ? Verdict::pass : Verdict::inconclusive;
  if (failed) report.verdict = Verdict::fail;
}

Verdict overall_verdict(const std::vector<RunReport>& runs) {
  const auto any = [&](Verdict verdict) {
    return std::ranges::find(runs, verdict, &RunReport::verdict) != runs.end();
  };
  if (any(Verdict::fail)) return Verdict::fail;
  return any(Verdict::pass) && !any(Verdict::inconclusive) ? Verdict::pass : Verdict::inconclusive;
}

std::string verdicts_text(const std::vector<RunReport>& runs) {
  std::map<Verdict, int> counts;
  for (const RunReport& run : runs) ++counts[run.verdict];
  std::vector<std::string> shares;
  shares.reserve(counts.size());
  for (const auto& [verdict, count] : counts) shares.push_back(fmt::format("{} {}", count, name_of(verdict)));
  return fmt::format("{} ({})", counted(std::ssize(runs), "run"), joined(shares, ", "));
}

}  // namespace lockstep::inline verdict
