// Decides what runs show about a recipe's safety. A violation always counts; its absence counts only if
// enough was tried.
#include <cassert>

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "compare/comparison.hpp"

namespace lockstep::compare {
namespace {

// What the checks say, however little they saw.
Survival findings_of(const RunReport& run, std::size_t index) {
  Survival survival{.live = run.mode == "live", .run = index};
  survival.effort.add(run);
  for (const CheckReport& check : run.checks) {
    if (check.result == Result::violated)
      (check.decisive() ? survival.broken : survival.tolerated).push_back(check.name);
    if (check.result == Result::unknown && check.required) survival.unjudged.push_back(check.name);
  }
  if (!survival.broken.empty()) {
    survival.outcome = Survival::Outcome::broken;
  } else if (run.verdict != Verdict::pass) {
    survival.reason = joined(run.reasons, "; ");
  } else {
    survival.outcome = survival.tolerated.empty() ? Survival::Outcome::held : Survival::Outcome::tolerated;
  }
  return survival;
}

bool survived(const Survival& survival) {
  return survival.outcome == Survival::Outcome::held || survival.outcome == Survival::Outcome::tolerated;
}

// Empty if enough was tried.
std::string why_thin(const Survival& survival, std::int64_t successes, std::int64_t least_injections) {
  const Effort& effort = survival.effort;
  const auto fewer = [&](std::int64_t least, std::string_view noun) {
    return fmt::format("fewer than {}, so raise {}", counted(least, noun),
                       survival.live ? "--duration" : "--trials");
  };
  if (least_injections > 0 && effort.faults == 0) return "the fault was never injected";
  if (!survival.live && effort.trials < fewest_trials) return fewer(fewest_trials, "trial");
  if (effort.calls() < fewest_calls) return fewer(fewest_calls, "call");
  if (successes < fewest_successes) return fewer(fewest_successes, "successful call");
  return effort.faults < least_injections ? fewer(least_injections, "fault") : "";
}

int severity(const Survival& survival) {
  using enum Survival::Outcome;
  constexpr std::array rising = {unshown, held, tolerated, broken};
  return static_cast<int>(std::ranges::find(rising, survival.outcome) - rising.begin());
}

}  // namespace

void Effort::add(const RunReport& run) {
  trials += run.trials;
  ok += run.tally.calls(Outcome::ok);
  refused += run.tally.calls(Outcome::fail);
  unknown += run.tally.calls(Outcome::info);
  faults += run.faults_injected();
}

std::int64_t injections_needed(const Plan& plan) {
  if (plan.faults.empty()) return 0;
  // Such a run passes only once each fault has met each point of each call, which leaves nothing to chance.
  const bool systematic =
      plan.settings.mode == Mode::live && plan.settings.min_injections > 0 &&
      std::ranges::none_of(plan.faults, [](const FaultSpec& spec) { return spec.chance.has_value(); });
  return systematic ? 1 : fewest_injections;
}

Survival survival_of(const RunReport& run, std::size_t index, std::int64_t least_injections) {
  Survival survival = findings_of(run, index);
  if (!survived(survival)) return survival;
  survival.reason = why_thin(survival, run.tally.successes, least_injections);
  if (!survival.reason.empty()) survival.outcome = Survival::Outcome::unshown;
  return survival;
}

Survival survival_under_load(const std::vector<RunReport>& runs, const std::vector<std::size_t>& indexes) {
  assert(!indexes.empty());
  std::vector<Survival> rounds;
  for (const std::size_t index : indexes) rounds.push_back(findings_of(runs.at(index), index));
  Survival worst = *std::ranges::max_element(rounds, {}, severity);

  if (worst.outcome != Survival::Outcome::unshown) worst.effort = {};
  std::int64_t successes = 0;
  for (const Survival& round : rounds) {
    if (round.outcome == Survival::Outcome::unshown) continue;
    const RunReport& run = runs[round.run.value()];
    worst.effort.add(run);
    successes += run.tally.successes;
    std::erase_if(worst.unjudged, [&](const std::string& name) { return !contains(round.unjudged, name); });
  }
  if (survived(worst)) worst.reason = why_thin(worst, successes, 0);
  if (worst.outcome == Survival::Outcome::unshown || !worst.reason.empty())
    worst.outcome = Survival::Outcome::moot;
  return worst;
}

}  // namespace lockstep::compare
