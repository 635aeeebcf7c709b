#include "base/text.hpp"
#include "compare/comparison.hpp"

namespace lockstep::compare {
namespace {

// The calls for which a caller waits; of those that a run has, the slowest counts.
std::optional<Duration> tail_of(const RunReport& run, const Schema& schema) {
  std::optional<Duration> tail;
  for (const auto& [op, percentiles] : run.latency) {
    if (schema.find_op(op).value()->success)
      tail = std::max(tail.value_or(Duration()), percentiles.at(number(Percentile::p99)));
  }
  return tail;
}

int gravity(Survival::Outcome outcome) {
  using enum Survival::Outcome;
  constexpr std::array rising = {unshown, moot, held, tolerated, broken};
  return static_cast<int>(std::ranges::find(rising, outcome) - rising.begin());
}

}  // namespace

Survival survival_of(const RunReport& run, std::size_t index, bool must_inject) {
  Survival survival{.live = run.mode == "live", .run = index};
  for (const CheckReport& check : run.checks) {
    if (check.result == Result::violated)
      (check.decisive() ? survival.broken : survival.tolerated).push_back(check.name);
  }
  const bool faulted = std::ranges::any_of(run.faults, [](const auto& fault) { return fault.second > 0; });
  if (!survival.broken.empty()) {
    survival.outcome = Survival::Outcome::broken;
  } else if (run.verdict != Verdict::pass) {
    survival.reason = joined(run.reasons, "; ");
  } else if (must_inject && !faulted) {
    survival.reason = "the fault was never injected";
  } else {
    survival.outcome = survival.tolerated.empty() ? Survival::Outcome::held : Survival::Outcome::tolerated;
  }
  return survival;
}

void add_load_survival(const RunReport& run, std::size_t index, Survival& survival) {
  Survival shown = survival_of(run, index, false);
  if (shown.outcome == Survival::Outcome::unshown) shown.outcome = Survival::Outcome::moot;
  if (!survival.run || gravity(shown.outcome) > gravity(survival.outcome)) survival = std::move(shown);
}

void add_samples(const RunReport& run, const Workload& workload, Measurements& measurements) {
  if (run.interrupted || run.verdict == Verdict::skipped) return;
  // A round that served nobody counts against the speed, and its quick refusals are no latency to boast of.
  const bool served = run.tally.successes > 0;
  const auto throughput =
      workload.under_load.refusals_count ? run.load.calls_per_s : run.load.successes_per_s;
  measurements[Measure::throughput].values.push_back(served ? throughput.value_or(0) : 0);
  if (!served) return;
  if (const auto tail = tail_of(run, *workload.schema))
    measurements[Measure::p99].values.push_back(std::chrono::duration<double, std::milli>(*tail).count());
  if (run.load.fairness) measurements[Measure::fairness].values.push_back(*run.load.fairness);

  const double successes_each =
      throughput > 0 ? run.load.successes_per_s.value_or(0) / throughput.value_or(1) : 0;
  if (const auto commands = run.load.commands_per_success)
    measurements[Measure::commands].values.push_back(*commands * successes_each);
  if (const auto cpu = run.load.server_cpu_per_success) {
    measurements[Measure::server_cpu].values.push_back(
        std::chrono::duration<double, std::micro>(*cpu).count() * successes_each);
  }
}

}  // namespace lockstep::compare
