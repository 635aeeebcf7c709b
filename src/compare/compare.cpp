#include "compare/compare.hpp"

#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "faults/declared_servers.hpp"
#include "load/live_trial.hpp"
#include "load/without_redis.hpp"
#include "os/interrupt.hpp"
#include "search/search_chooser.hpp"

namespace lockstep::compare {
namespace {

// A profile's fault on keys with a TTL means nothing to a recipe that has none. That it was never injected
// may be chance, though, so it is tried at every point.
bool has_no_key_to_expire(RunSpec spec) {
  constexpr std::int64_t trials = 3;
  Plan& plan = spec.plan;
  if (plan.faults.size() != 1) return false;
  const FaultSpec listed = plan.faults.front();
  if (listed.by_name || !listed.kind->picks_key || listed.key) return false;
  plan.faults = {{.kind = listed.kind, .chance = 1}};
  if (plan.settings.mode == Mode::live) {
    const TrialResult result = load::run_live(spec, {.on_time = [](Time) {}});
    return result.injected.at(0) == 0 && !result.tally.interrupted;
  }
  search::TrialRunner runner(spec);
  for (std::int64_t trial = 0; trial < trials; ++trial) {
    search::SearchChooser chooser(plan, trial, search::Techniques::none());
    if (runner.run(trial, chooser).injected.at(0) > 0) return false;
  }
  return true;
}

void enter_survival(const ComparisonRun& entry, const std::vector<RunReport>& runs, Survival& survival) {
  const RunReport& run = runs.back();
  survival = survival_of(run, runs.size() - 1, injections_needed(entry.spec.plan));
  if (run.verdict != Verdict::pass || run.faults_injected() > 0 || !has_no_key_to_expire(entry.spec)) return;
  survival.outcome = Survival::Outcome::moot;
  survival.reason = "the recipe keeps no key with a TTL";
}

// For a recipe that uses only declared servers. Returns false if nothing is left to run.
bool drop_redis_faults(ComparisonRun& entry, Contender& contender) {
  std::vector<FaultSpec>& faults = entry.spec.plan.faults;
  const auto is_moot = [](const FaultSpec& spec) { return hits_only_redis(*spec.kind); };
  if (!entry.column || std::erase_if(faults, is_moot) == 0 || !faults.empty()) return true;
  Survival& survival = contender.survival.at(*entry.column);
  survival.outcome = Survival::Outcome::moot;
  survival.reason = "the fault hits only Redis, which the recipe does not use";
  return false;
}

void enter_figures(const ComparisonRun& entry, const RunReport& run, Contender& contender) {
  const Workload& workload = entry.spec.plan.workload();
  if (entry.headline) add_samples(run, workload, contender.measured);
  if (entry.point) add_samples(run, workload, contender.curve.at(*entry.point));
}

void enter_load_column(const std::vector<ComparisonRun>& entries, const std::vector<RunReport>& runs,
                       Comparison& comparison) {
  std::map<std::size_t, std::vector<std::size_t>> by_contender;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (!entries.at(index).column) by_contender[entries[index].contender].push_back(index);
  }
  for (const auto& [contender, indexes] : by_contender)
    comparison.contenders.at(contender).survival.back() = survival_under_load(runs, indexes);
}

// Such as that the harness was the bottleneck, which may hide a difference.
void note_warnings(const std::vector<ComparisonRun>& entries, const std::vector<RunReport>& runs,
                   Comparison& comparison) {
  for (std::size_t contender = 0; contender < comparison.contenders.size(); ++contender) {
    std::vector<std::string> latest;
    int rounds = 0;
    for (std::size_t index = 0; index < runs.size(); ++index) {
      if (!entries.at(index).headline || entries[index].contender != contender) continue;
      if (auto warnings = load_warnings(runs[index].load, entries[index].spec.plan.workload());
          !warnings.empty()) {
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

report::Report compare(const ComparePlan& plan, const run::RunOptions& options, const Runner& runner) {
  report::Report report;
  Comparison comparison = plan.blank;
  // The histories of so many runs under load would fill a disk.
  run::RunOptions under_load = options;
  if (options.history == run::Keeping::some) under_load.history = run::Keeping::none;
  std::vector<ComparisonRun> performed;
  std::set<std::size_t> without_redis;
  try {
    for (ComparisonRun entry : plan.entries) {
      Contender& contender = comparison.contenders.at(entry.contender);
      if (without_redis.contains(entry.contender) && !drop_redis_faults(entry, contender)) continue;
      performed.push_back(entry);
      runner(entry.spec, entry.column ? options : under_load, report);
      // The first column has no fault that could have kept it from Redis.
      if (entry.column == 0U && contains(report.runs.back().not_tested, load::redis_unused)) {
        without_redis.insert(entry.contender);
        comparison.notes.push_back(contender.recipe +
                                   " uses no Redis, so faults that hit only Redis are not applicable to it.");
      }
      if (entry.column) {
        enter_survival(entry, report.runs, contender.survival.at(*entry.column));
      } else {
        enter_figures(entry, report.runs.back(), contender);
      }
    }
  } catch (const Interrupted&) {
    if (report.runs.empty()) throw;
  }
  comparison.interrupted = interrupt_signal() != 0;
  if (comparison.interrupted)
    comparison.notes.push_back(
        fmt::format("Interrupted after {} of {} runs.", report.runs.size(), plan.entries.size()));
  enter_load_column(performed, report.runs, comparison);
  note_warnings(performed, report.runs, comparison);
  drop_idle_requirements(report.runs, comparison);
  report.ranking = ranking_of(rank(std::move(comparison)));
  return report;
}

}  // namespace lockstep::compare
