#include "search/setting_hints.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "search/search_chooser.hpp"
#include "trial/totals.hpp"
#include "search/workers.hpp"
#include "base/durations.hpp"

namespace lockstep {
namespace {

struct Candidate {
  std::string flags;
  Plan plan;
};

// Each drawn setting that a recipe may have no wish to follow, with the flags that keep it from being drawn.
void add_fixed_settings(const Plan& plan, const Played& failure, std::vector<Candidate>& candidates) {
  const auto fix = [&](const std::vector<std::string>& names, std::string flags) {
    const auto among = [&](const std::string& name) { return contains(names, name); };
    if (std::ranges::none_of(failure.varied, among)) return;
    candidates.push_back({std::move(flags), plan});
    std::erase_if(candidates.back().plan.varied, among);
  };
  const Settings& settings = plan.settings;
  const std::string_view table = name_of(settings.rules.workload);
  fix({"duplicate_share", "retry_unknown"}, "--set stock.duplicate_share=0 --set stock.retry_unknown=false");
  fix({"keys", "keys_per_call"}, fmt::format("--set {}.keys={}", table, settings.rules.keys.size()));
  fix({"permits"}, "--set lock.permits=1");
  fix({"per_user"}, "--set stock.per_user=0");
  fix({"max_cost"}, "--set limiter.max_cost=1");
  fix({"limit"}, fmt::format("--set limiter.limit={}", settings.rules.limit));
  fix({"burst", "limit"}, fmt::format("--set limiter.burst={}", settings.rules.burst));
}

void add_other_terms(const Plan& plan, std::vector<Candidate>& candidates) {
  const Rules& rules = plan.settings.rules;
  const auto add = [&](std::string flags) -> Rules& {
    return candidates.emplace_back(Candidate{std::move(flags), plan}).plan.settings.rules;
  };
  if (contains(plan.open, "grant_within") && contains(plan.policy.required, "prompt-grant"))
    add("--set lock.grant_within=" + scenario::write_duration(rules.span() / 2)).grant_within =
        rules.span() / 2;
  if (rules.workload != Workload::limiter) return;
  if (contains(plan.open, "resolution"))
    add("--set limiter.resolution=1s").resolution = std::chrono::seconds(1);
  for (const std::string& contract : all_names<Contract>()) {
    if (contract != name_of(rules.contract))
      add("--set limiter.contract=" + contract).contract = named<Contract>(contract).value();
  }
}

bool passes(const Assignment& assignment, std::int64_t trials, int jobs) {
  Workers workers(assignment, jobs, trials, [&](Player& player, std::int64_t trial) {
    SearchChooser chooser(assignment.plan, trial);
    return player.play(trial, chooser);
  });
  Totals totals(assignment.plan);
  while (auto played = workers.next()) {
    totals.add(std::make_shared<const Played>(std::move(*played)));
    if (totals.failed()) return false;
  }
  return std::ranges::none_of(totals.evidence.findings,
                              [](const Findings& findings) { return findings.conclusion.unjudged; });
}

}  // namespace

std::vector<std::string> setting_hints(const Assignment& assignment, const Played& failure, int jobs) {
  constexpr std::int64_t fewest_trials = 400;
  constexpr std::int64_t most_trials = 2'000;
  // Several times as many as it took to fail.
  const std::int64_t trials = std::max(fewest_trials, 5 * (failure.header.trial + 1));
  if (trials > std::min(most_trials, assignment.plan.trials)) return {};

  std::vector<Candidate> candidates;
  add_fixed_settings(assignment.plan, failure, candidates);
  add_other_terms(assignment.plan, candidates);
  std::vector<std::string> hints;
  for (Candidate& candidate : candidates) {
    Assignment changed = assignment;
    changed.plan = std::move(candidate.plan);
    if (!passes(changed, trials, jobs)) continue;
    hints.push_back(fmt::format(
        "with {}, no required check is violated in {}; set that only if it is all that your code promises",
        candidate.flags, counted(trials, "trial")));
  }
  return hints;
}

}  // namespace lockstep
