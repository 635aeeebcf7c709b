#include "search/other_cause.hpp"

#include <set>

#include "search/search_chooser.hpp"
#include "search/shrink.hpp"
#include "search/workers.hpp"

namespace lockstep::search {
namespace {

constexpr std::int64_t most_trials = 60;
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
  return runner.play(trial, chooser);
}

}  // namespace

std::optional<TrialResult> find_other_cause(const RunSpec& run_spec, const TrialResult& witness,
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
        run_spec, jobs, std::min(most_trials, run_spec.plan.trials),
        [&](TrialRunner& runner, std::int64_t trial) { return run_elsewhere(runner, trial, spared); });
    failure = workers.next();
    while (failure && !failure->findings_of(check)->untolerated()) failure = workers.next();
  }
  if (!failure) return std::nullopt;
  TrialRunner runner(run_spec);
  return shrink(runner, *failure, check);
}

}  // namespace lockstep::search
