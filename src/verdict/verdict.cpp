#include "verdict/verdict.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "workload/settings.hpp"

namespace lockstep::inline verdict {
namespace {

GateReport judged(std::string name, bool holds, const std::string& measured, const std::string& bound) {
  return {std::move(name), holds ? Result::held : Result::violated,
          fmt::format("{}, where at most {} is allowed", measured, bound)};
}

// Iterations that never started would have been the slowest.
bool may_be_understated(Percentile percentile, const Load& load) {
  constexpr std::array<std::int64_t, 5> per_mille_beyond = {500, 100, 10, 1, 0};
  return load.open_loop &&
         load.open_loop->unserved * 1000 > load.open_loop->planned * per_mille_beyond.at(number(percentile));
}

GateReport judge_latency(const Threshold& threshold, const RunReport& run) {
  std::string name = fmt::format("latency.{}.{}", threshold.op, name_of(threshold.percentile));
  const auto latency = run.latency.find(threshold.op);
  if (latency == run.latency.end()) {
    return {std::move(name), Result::unknown,
            fmt::format("no client called `{}`, so there are no samples", threshold.op)};
  }
  const Duration measured = latency->second.at(number(threshold.percentile));
  const Duration bound(static_cast<std::int64_t>(threshold.bound));
  if (measured <= bound && may_be_understated(threshold.percentile, run.load)) {
    return {std::move(name), Result::unknown,
            show_duration(measured) + ", but too many planned iterations never started for that to count"};
  }
  return judged(std::move(name), measured <= bound,
                show_duration(measured) + (run.mode == "sim" ? " of virtual time" : ""),
                show_duration(bound));
}

GateReport judge_unknown_share(std::string name, double bound, const Tally& tally) {
  const std::int64_t unknown = tally.calls(Outcome::info);
  const std::int64_t calls = unknown + tally.calls(Outcome::ok) + tally.calls(Outcome::fail);
  if (calls == 0) return {std::move(name), Result::unknown, "no call was made, so there are no samples"};
  const double share = static_cast<double>(unknown) / static_cast<double>(calls);
  return judged(std::move(name), share <= bound, fmt::format("{:.4g} of the calls ended unknown", share),
                fmt::format("{}", bound));
}

// Holds the run's figure against the threshold. Without samples it is `unknown`.
GateReport judge_threshold(const Threshold& threshold, const RunReport& run) {
  using enum Threshold::Figure;
  std::string name(name_of(threshold.figure));
  if (threshold.figure == latency) return judge_latency(threshold, run);
  if (threshold.figure == max_unknown_share)
    return judge_unknown_share(std::move(name), threshold.bound, run.tally);

  const bool throughput = threshold.figure == min_throughput;
  const std::optional<double> measured = throughput ? run.load.calls_per_s : run.load.fairness;
  if (!measured) {
    return {std::move(name), Result::unknown,
            run.mode == "sim" ? "there are no samples: it is measured only with --mode live"
                              : "there are no samples"};
  }
  return {std::move(name), *measured >= threshold.bound ? Result::held : Result::violated,
          fmt::format("{}, where at least {} is needed",
                      throughput ? fmt::format("{:.1f} calls a second", *measured)
                                 : fmt::format("a fairness of {:.4g}", *measured),
                      threshold.bound)};
}

// Empty for a stall, which is always allowed.
std::string what_allows(const CheckReport& check, const Policy& policy) {
  const auto source = policy.sources.find(check.name);
  if (source == policy.sources.end() || check.violations == 0) return "";
  if (check.decisive()) return check.expected ? source->second : "";
  const auto is_fault = [](const auto& cause) { return cause.first != stall_cause; };
  const bool by_fault = std::ranges::any_of(check.tolerated_by, is_fault);
  // A check has one source, which is its entry in [tolerate] if it has that.
  const bool fits =
      check.tolerated == check.violations ? by_fault : !by_fault && !policy.tolerate.contains(check.name);
  return fits ? source->second : "";
}

CheckReport report_of(const Findings& findings, const Terms& terms) {
  const std::string name(findings.kind->name);
  const bool violated = findings.violations > 0;
  CheckReport check{.name = name,
                    .result = violated ? Result::violated : findings.conclusion.result,
                    .reason = violated ? "" : findings.conclusion.reason,
                    .rule = std::string(terms.workload->file ? findings.kind->summary : ""),
                    .required = contains(terms.policy.required, name),
                    .expected = terms.expected && contains(*terms.expected, name),
                    .violations = findings.violations,
                    .tolerated = findings.tolerated,
                    .tolerated_by = findings.tolerated_by};
  check.allowed_by = what_allows(check, terms.policy);
  return check;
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
  if (!evidence.demand_exceeded) reasons.emplace_back(terms.workload->checks.low_demand);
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
  Load load = report.load;
  // Only who measures speed cares how long clients waited for stock.
  if (report.load_detail != LoadDetail::full) load.restocking.reset();
  for (const std::string& warning : load_warnings(load, *terms.workload))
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
  for (const auto& [verdict, count] : counts) shares.push_back(fmt::format("{} {}", count, name_of(verdict)));
  return fmt::format("{} ({})", counted(std::ssize(runs), "run"), joined(shares, ", "));
}

}  // namespace lockstep::inline verdict
