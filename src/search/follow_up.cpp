
#include <set>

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

constexpr std::int64_t most_trials_elsewhere = 60;
constexpr double highest_chance = 0.25;

// All the commands of an operation are one place, since a bug mostly lies between two of them.
using Place = std::pair<Op, Site>;

Place place_of(const Spot& spot) { return {spot.op, spot.site == Site::reply ? Site::request : spot.site}; }

// A long call has taken a rare path, which a fault at one of its first commands would have cut short. So most
// trials spare those too, and make up for it at the later ones and while a client works.
TrialResult run_elsewhere(TrialRunner& runner, std::int64_t trial, const std::set<Place>& spared) {
  const int first_commands = static_cast<int>(trial % 4) * 2;
  SearchChooser search(runner.plan(), trial);
  FunctionChooser chooser([&](Question question) {
    const Spot& spot = question.spot;
    if (question.topic.nature != Nature::fault) return search.choose(question);
    const bool early = spot.command > 0 && question.label.point / 2 < first_commands;
    if (early || spared.contains(place_of(spot))) return 0;
    if (!question.fixed && first_commands > 0 && (spot.command > 0 || spot.site == Site::section))
      question.chance = std::max(question.chance, std::min(question.chance * first_commands, highest_chance));
    return search.choose(question);
  });
  return runner.run(trial, chooser);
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

std::optional<TrialResult> find_other_cause(const RunSpec& spec, const TrialResult& witness,
                                            std::string_view check, int jobs) {
  std::set<Place> spared;
  for (const Asked& asked : witness.asked) {
    if (asked.decision.nature == Nature::fault && asked.decision.value != 0)
      spared.insert(place_of(asked.spot));
  }
  if (spared.empty()) return std::nullopt;

  std::optional<TrialResult> failure;
  {
    Workers workers(
        spec, jobs, std::min(most_trials_elsewhere, spec.plan.trials),
        [&](TrialRunner& runner, std::int64_t trial) { return run_elsewhere(runner, trial, spared); });
    failure = workers.next();
    while (failure && !failure->findings_of(check)->untolerated()) failure = workers.next();
  }
  if (!failure) return std::nullopt;
  TrialRunner runner(spec);
  std::optional<TrialResult> other = shrink(runner, *failure, check);
  if (other && other->findings_of(check)->only_waiting) other = run_punctually(runner, *other, true);
  return other && other->findings_of(check)->untolerated() ? std::move(other) : std::nullopt;
}

}  // namespace lockstep::search
