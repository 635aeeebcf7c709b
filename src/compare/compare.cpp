#include "compare/compare.hpp"

#include <fmt/format.h>

#include "os/interrupt.hpp"
#include "base/text.hpp"
#include "load/live_trial.hpp"
#include "search/search_chooser.hpp"

namespace lockstep {
namespace {

// A profile's fault on keys with a TTL means nothing to a recipe that has none. That it never struck may be
// chance, though, so it is tried at every point.
bool has_no_victim(Assignment assignment) {
  constexpr std::int64_t trials = 3;
  Plan& plan = assignment.plan;
  if (plan.faults.size() != 1) return false;
  const FaultSpec listed = plan.faults.front();
  if (listed.by_name || !listed.kind->picks_key || listed.key) return false;
  plan.faults = {{.kind = listed.kind, .chance = 1}};
  if (plan.settings.mode == Mode::live) {
    const Played played = play_live(assignment, {.on_time = [](Time) {}});
    return played.landed.at(0) == 0 && !played.tally.interrupted;
  }
  Player player(assignment);
  for (std::int64_t trial = 0; trial < trials; ++trial) {
    SearchChooser chooser(plan, trial, Techniques::none());
    if (player.play(trial, chooser).landed.at(0) > 0) return false;
  }
  return true;
}

void enter_survival(const Bout& bout, const std::vector<RunReport>& runs, Survival& survival) {
  const RunReport& run = runs.back();
  survival = survival_of(run, runs.size() - 1, !bout.assignment.plan.faults.empty());
  if (survival.outcome != Survival::Outcome::unshown || run.verdict != Verdict::pass) return;
  if (!has_no_victim(bout.assignment)) return;
  survival.outcome = Survival::Outcome::moot;
  survival.reason = "the recipe keeps no key with a TTL";
}

void enter_load(const Bout& bout, const std::vector<RunReport>& runs, Contender& contender) {
  const RunReport& run = runs.back();
  const Workload& workload = bout.assignment.plan.workload();
  add_load_survival(run, runs.size() - 1, contender.survival.back());
  if (bout.headline) add_samples(run, workload, contender.measured);
  if (bout.point) add_samples(run, workload, contender.curve.at(*bout.point));
}

// Such as that the harness was the bottleneck, which may hide a difference.
void note_warnings(const std::vector<Bout>& bouts, const std::vector<RunReport>& runs,
                   Comparison& comparison) {
  for (std::size_t contender = 0; contender < comparison.contenders.size(); ++contender) {
    std::vector<std::string> latest;
    int rounds = 0;
    for (std::size_t index = 0; index < runs.size(); ++index) {
      if (!bouts.at(index).headline || bouts[index].contender != contender) continue;
      if (auto warnings = load_warnings(runs[index].load, bouts[index].assignment.plan.workload()); !warnings.empty()) {
        latest = std::move(warnings);
        ++rounds;
      }
    }
    if (rounds == 0) continue;
    comparison.notes.push_back(fmt::format("{}, in {} of {}: {}.", comparison.contenders[contender].recipe,
                                           rounds, counted(comparison.repeats, "repeat"),
                                           joined(latest, "; ")));
  }
}

// A requirement that applies to no recipe would only look like a further proof.
void drop_idle_requirements(const std::vector<RunReport>& runs, Comparison& comparison) {
  std::erase_if(comparison.required, [&](const std::string& name) {
    return std::ranges::none_of(runs, [&](const RunReport& run) {
      const CheckReport* check = run.find_check(name);
      return check != nullptr && check->result != Result::skipped;
    });
  });
}

}  // namespace

Report compare(const ComparePlan& plan, const RunOptions& options, const Runner& runner) {
  Report report;
  Comparison comparison = plan.blank;
  // The histories of so many runs under load would fill a disk.
  RunOptions under_load = options;
  if (options.history == Keeping::some) under_load.history = Keeping::none;
  try {
    for (const Bout& bout : plan.bouts) {
      runner(bout.assignment, bout.column ? options : under_load, report);
      Contender& contender = comparison.contenders.at(bout.contender);
      if (bout.column) {
        enter_survival(bout, report.runs, contender.survival.at(*bout.column));
      } else {
        enter_load(bout, report.runs, contender);
      }
    }
  } catch (const Interrupted&) {
    if (report.runs.empty()) throw;
  }
  comparison.interrupted = interrupt_signal() != 0;
  if (comparison.interrupted)
    comparison.notes.push_back(
        fmt::format("Interrupted after {} of {} runs.", report.runs.size(), plan.bouts.size()));
  note_warnings(plan.bouts, report.runs, comparison);
  drop_idle_requirements(report.runs, comparison);
  report.ranking = ranking_of(rank(std::move(comparison)));
  return report;
}

}  // namespace lockstep
