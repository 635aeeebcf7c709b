#include <fmt/format.h>

#include "base/text.hpp"
#include "search/confirmation.hpp"
#include "search/search.hpp"
#include "search/search_chooser.hpp"
#include "search/workers.hpp"
#include "trial/totals.hpp"

namespace lockstep::search {
namespace {

// Each drawn setting that a recipe may have no wish to follow, with the flags that keep it from being drawn.
void add_fixed_settings(const Plan& plan, const TrialResult& failure,
                        std::vector<Alternative>& alternatives) {
  const Rules& rules = plan.settings.rules;
  const auto fix = [&](const std::vector<std::string>& drawn, std::string flags) {
    const auto among = [&](const std::string& name) { return contains(drawn, name); };
    if (std::ranges::none_of(failure.varied, among)) return;
    alternatives.push_back({std::move(flags), plan});
    std::erase_if(alternatives.back().plan.varied, among);
  };
  fix({"keys", "keys_per_call"}, fmt::format("--set {}.keys={}", rules.schema->name, rules.keys.size()));
  for (const OptionalSetting& optional : plan.workload().optional_settings(plan))
    fix(optional.drawn, optional.flags);
}

bool passes(const RunSpec& spec, std::int64_t trials, int jobs) {
  Workers workers(spec, jobs, trials, [&](TrialRunner& runner, std::int64_t trial) {
    SearchChooser chooser(spec.plan, trial);
    return sample_full_speed(runner, runner.run(trial, chooser));
  });
  Totals totals(spec.plan);
  while (auto result = workers.next()) {
    totals.add(std::make_shared<const TrialResult>(std::move(*result)));
    if (totals.failed()) return false;
  }
  return std::ranges::none_of(totals.evidence.findings,
                              [](const Findings& findings) { return findings.conclusion.unjudged; });
}

}  // namespace

std::vector<std::string> setting_hints(const RunSpec& spec, const TrialResult& failure, int jobs) {
  constexpr std::int64_t fewest_trials = 400;
  constexpr std::int64_t most_trials = 2'000;
  // Several times as many as it took to fail.
  const std::int64_t trials = std::max(fewest_trials, 5 * (failure.header.trial + 1));
  if (trials > std::min(most_trials, spec.plan.trials)) return {};

  std::vector<Alternative> candidates;
  add_fixed_settings(spec.plan, failure, candidates);
  spec.plan.workload().alternatives(spec.plan, candidates);
  std::vector<std::string> hints;
  for (Alternative& candidate : candidates) {
    RunSpec changed = spec;
    changed.plan = std::move(candidate.plan);
    if (!passes(changed, trials, jobs)) continue;
    hints.push_back(fmt::format(
        "with {}, no required check is violated in {}; set that only if it is all that your code promises",
        candidate.flags, counted(trials, "trial")));
  }
  return hints;
}

}  // namespace lockstep::search
