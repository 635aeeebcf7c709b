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
class Elsewhere final : public Chooser {
 public:
  Elsewhere(Chooser& source, const std::set<Place>& spared, std::int64_t trial)
      : source_(source), spared_(spared), first_commands_(static_cast<int>(trial % 4) * 2) {}

  int choose(const Question& question) override {
    const Spot& spot = question.spot;
    if (question.topic.nature != Nature::fault) return source_.choose(question);
    const bool early = spot.command > 0 && question.label.point / 2 < first_commands_;
    if (early || spared_.contains(place_of(spot))) return 0;
    Question likelier = question;
    if (!question.fixed && first_commands_ > 0 && (spot.command > 0 || spot.site == Site::section))
      likelier.chance =
          std::max(question.chance, std::min(question.chance * first_commands_, highest_chance));
    return source_.choose(likelier);
  }

 private:
  Chooser& source_;
  const std::set<Place>& spared_;
  int first_commands_;
};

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
    Workers workers(run_spec, jobs, std::min(most_trials, run_spec.plan.trials),
                    [&](TrialRunner& runner, std::int64_t trial) {
                      SearchChooser search(run_spec.plan, trial);
                      Elsewhere chooser(search, spared, trial);
                      return runner.play(trial, chooser);
                    });
    failure = workers.next();
    while (failure && !failure->findings_of(check)->untolerated()) failure = workers.next();
  }
  if (!failure) return std::nullopt;
  TrialRunner runner(run_spec);
  return shrink(runner, *failure, check);
}

}  // namespace lockstep::search
