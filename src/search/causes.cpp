#include "search/causes.hpp"

#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/interrupt.hpp"
#include "runtime/scheduler/scheduled_process.hpp"
#include "search/confirmation.hpp"
#include "search/search.hpp"
#include "search/search_chooser.hpp"
#include "search/workers.hpp"

namespace lockstep::search {
namespace {

// All the commands of an operation are one place, since a bug mostly lies between two of them.
using Place = std::pair<Op, Site>;

Place place_of(const Spot& spot) { return {spot.op, spot.site == Site::reply ? Site::request : spot.site}; }

// Which faults a search allows: one kind, or none if that is empty; or all but those at some places.
struct Limits {
  std::string fault;
  std::set<Place> spared;
  std::vector<std::string> fixed_settings;  // that its trials do not draw
};

// A long call has taken a rare path, which a fault at one of its first commands would have cut short. So most
// trials spare those too, and make up for it at the later ones and while a client works.
TrialResult run_elsewhere(TrialRunner& runner, std::int64_t trial, const std::set<Place>& spared) {
  constexpr double highest_chance = 0.25;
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

TrialResult run_within(TrialRunner& runner, std::int64_t trial, const Limits& limits) {
  if (!limits.spared.empty()) return run_elsewhere(runner, trial, limits.spared);
  SearchChooser search(runner.plan(), trial, limits.fault);
  FunctionChooser chooser([&](const Question& question) {
    const bool fixed =
        question.topic.nature == Nature::setting && contains(limits.fixed_settings, question.topic.name);
    return fixed ? 0 : search.choose(question);
  });
  return runner.run(trial, chooser);
}

std::int64_t trials_within(const Plan& plan, const Limits& limits) {
  constexpr std::int64_t without_faults = 400;
  constexpr std::int64_t for_adapter = 60;
  constexpr std::int64_t for_service = 20;
  const std::int64_t most = std::min(plan.trials, plan.traits.is_service ? for_service
                                                  : plan.adapter         ? for_adapter
                                                                         : without_faults);
  return limits.fault.empty() ? most : (most + 3) / 4;
}

bool breaks(const TrialResult& result, std::string_view check) {
  return result.findings_of(check)->untolerated();
}

TrialResult without_faults(TrialRunner& runner, const TrialResult& failure) {
  Decisions decisions = failure.decisions;
  std::erase_if(decisions, [](const Decision& decision) { return decision.nature == Nature::fault; });
  Scripted chooser(decisions);
  return runner.run(failure.header.trial, chooser);
}

// Nothing if it comes only of how `sim` saves time, or does not need the fault that was allowed.
std::optional<TrialResult> witness_from(TrialRunner& runner, const TrialResult& failure,
                                        std::string_view check, const Limits& limits) {
  const bool one_fault = !limits.fault.empty();
  if (one_fault && breaks(without_faults(runner, failure), check)) return std::nullopt;
  std::optional<TrialResult> witness = shrink(runner, failure, check, !one_fault);
  if (!witness) return std::nullopt;
  const bool full_speed = witness->findings_of(check)->only_waiting;
  if (full_speed || runner.plan().adapter) witness = run_punctually(runner, *witness, full_speed);
  if (!breaks(*witness, check)) return std::nullopt;
  runner.add_ttl_remarks(*witness);
  return witness;
}

// By check.
using Found = std::map<std::string, TrialResult>;

void search_within(TrialRunner& runner, const Limits& limits, const std::vector<std::string>& checks,
                   Found& found) {
  constexpr int most_attempts = 3;
  constexpr std::int64_t most_commands = 60'000;
  constexpr std::int64_t cost_of_stuck_call = most_commands / 4;
  std::map<std::string, int> attempts;
  for (const std::string& check : checks) attempts[check] = most_attempts;
  std::int64_t commands = 0;
  const std::int64_t trials = trials_within(runner.plan(), limits);
  for (std::int64_t trial = 0; trial < trials && !attempts.empty() && commands < most_commands; ++trial) {
    stop_if_interrupted();
    const TrialResult result = run_within(runner, trial, limits);
    if (!limits.fault.empty())
      commands +=
          result.tally.commands + (result.tally.unknown.contains(Cause::stuck) ? cost_of_stuck_call : 0);
    for (auto& [check, left] : attempts) {
      if (!breaks(result, check)) continue;
      std::optional<TrialResult> witness = witness_from(runner, result, check, limits);
      left = witness ? 0 : left - 1;
      if (witness) found[check] = std::move(*witness);
    }
    std::erase_if(attempts, [](const auto& entry) { return entry.second == 0; });
  }
}

std::set<Place> places_of_faults(const TrialResult& witness) {
  std::set<Place> places;
  for (const Asked& asked : witness.asked) {
    if (asked.decision.nature == Nature::fault && asked.decision.value != 0)
      places.insert(place_of(asked.spot));
  }
  return places;
}

struct Search {
  Limits limits;
  std::vector<std::string> checks;
  Found found;
};

std::vector<Search> searches_for(const Plan& plan, const std::vector<CheckCauses>& checks) {
  std::vector<std::string> faults = {""};
  for (const FaultSpec& spec : plan.faults) add_once(faults, std::string(spec.kind->name));
  std::vector<Search> searches;
  for (const std::string& fault : faults) {
    Search search{.limits = {fault}};
    for (const auto& [check, witnesses] : checks) {
      if (joined(causes_of(witnesses.front(), check), " ") != fault) search.checks.push_back(check);
    }
    if (!search.checks.empty()) searches.push_back(std::move(search));
  }
  const std::set<Place> spared = places_of_faults(checks.front().witnesses.front());
  if (plan.adapter && !plan.traits.is_service && !spared.empty())
    searches.push_back({.limits = {.spared = spared}, .checks = {checks.front().check}});
  return searches;
}

// A witness with no fault may rest on an unusual kind of call, such as one that costs more than the limit.
// That would hide a bug in the usual ones.
std::vector<Search> searches_without_settings(const Plan& plan, const std::vector<CheckCauses>& checks) {
  std::vector<Search> searches;
  for (const auto& [check, witnesses] : checks) {
    const TrialResult& first = witnesses.front();
    Search search{.checks = {check}};
    // A setting with several values is a size, which only makes the same bug easier to show.
    for (const Variation& setting : plan.workload().sizes) {
      if (setting.values.size() == 1 && contains(first.varied, setting.name))
        search.limits.fixed_settings.emplace_back(setting.name);
    }
    if (!search.limits.fixed_settings.empty() && causes_of(first, check).empty())
      searches.push_back(std::move(search));
  }
  return searches;
}

// Those with the fewest faults come first.
void add_found(std::vector<Search>& searches, std::vector<CheckCauses>& checks) {
  for (auto& [check, witnesses] : checks) {
    const auto causes = [&name = check](const TrialResult& witness) { return causes_of(witness, name); };
    for (Search& search : searches) {
      const auto found = search.found.find(check);
      if (found == search.found.end()) continue;
      const std::vector<std::string> own = causes(found->second);
      const bool elsewhere =
          own.empty() ? !search.limits.fixed_settings.empty() : !search.limits.spared.empty();
      if (elsewhere || std::ranges::find(witnesses, own, causes) == witnesses.end())
        witnesses.push_back(std::move(found->second));
    }
    std::ranges::stable_sort(witnesses, {},
                             [&](const TrialResult& witness) { return causes(witness).size(); });
  }
}

// After an error only the searches before it remain, however far the later ones got.
std::optional<std::string> run_searches(const RunSpec& spec, std::vector<Search>& searches, int jobs) {
  std::size_t done = 0;
  std::optional<std::string> error;
  try {
    // Each job is a whole search, and has its own place for what it finds.
    Workers workers(spec, jobs, std::ssize(searches), [&](TrialRunner& runner, std::int64_t index) {
      Search& search = searches[static_cast<std::size_t>(index)];
      search_within(runner, search.limits, search.checks, search.found);
      return TrialResult();
    });
    while (workers.next()) ++done;
  } catch (const Interrupted&) {
    error = "it was interrupted";
  } catch (const scheduler::Unschedulable& why) {
    error = std::string("the adapter ") + why.what();
  } catch (const InputError& why) {
    error = why.what();
  } catch (const EnvironmentError& why) {
    error = why.what();
  }
  searches.resize(done);
  return error;
}

}  // namespace

std::vector<std::string> causes_of(const TrialResult& result, std::string_view check) {
  const Time at = result.findings_of(check)->example.value().at;
  std::map<FaultId, const std::string*> injected;
  for (const Event& event : result.events) {
    const auto* start = event.as<FaultStart>();
    const auto* end = event.as<FaultEnd>();
    if (start != nullptr && event.time <= at && !is_share(start->id)) injected[start->id] = &start->name;
    if (end != nullptr && end->missed) injected.erase(end->id);
  }
  std::vector<std::string> names;
  for (const auto& [id, name] : injected) add_once(names, *name);
  return names;
}

std::optional<std::string> find_other_causes(const RunSpec& spec, std::vector<CheckCauses>& checks,
                                             int jobs) {
  if (checks.empty()) return std::nullopt;
  std::vector<Search> searches = searches_for(spec.plan, checks);
  std::optional<std::string> error = run_searches(spec, searches, jobs);
  add_found(searches, checks);
  if (error) return error;
  searches = searches_without_settings(spec.plan, checks);
  error = run_searches(spec, searches, jobs);
  add_found(searches, checks);
  return error;
}

}  // namespace lockstep::search
