#include "run/witnesses.hpp"

#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "os/interrupt.hpp"
#include "report/witness.hpp"
#include "search/causes.hpp"
#include "search/confirmation.hpp"
#include "search/determinism_check.hpp"
#include "search/search.hpp"
#include "search/ttl_watch.hpp"
#include "search/workers.hpp"

namespace lockstep::run {
namespace {

// Writes the trial to that replay file, and returns its witness.
Witness save(const TrialResult& result, const std::string& check, bool shrunk, const std::string& replay,
             const RunSpec& spec, const Output& output) {
  Witness witness = witness_of(result, check, shrunk);
  witness.replay = replay;
  search::write_replay(output.place(replay), replay_of(result, check, spec));
  return witness;
}

// Without events if the failure does not recur.
TrialResult smallest_witness(search::TrialRunner& runner, const TrialResult& failure,
                             const CheckReport& check) {
  TrialResult smallest =
      search::shrink(runner, failure, check.name, check.decisive()).value_or(TrialResult());
  if (smallest.events.empty() || interrupt_signal() != 0) return smallest;
  const auto breaks = [&](const TrialResult& result) {
    return result.findings_of(check.name)->untolerated();
  };
  const bool full_speed = smallest.findings_of(check.name)->only_waiting;
  const bool lost_tolerance = check.tolerated == check.violations;
  // What fails the run must not come of how `sim` saves time. Nor may its replay, once the code is fixed.
  if (check.required && breaks(smallest) && (full_speed || (lost_tolerance && runner.plan().adapter))) {
    std::vector<Asked> asked = std::move(smallest.asked);
    smallest = search::run_punctually(runner, smallest, full_speed);
    smallest.asked = std::move(asked);
    if (!breaks(smallest) && !lost_tolerance) smallest = search::run_punctually(runner, failure, full_speed);
    if (!breaks(smallest)) return failure;
  }
  smallest.difference = search::difference_of_rerun(runner, smallest);
  runner.add_ttl_remarks(smallest);
  return smallest;
}

// The first keeps the check's own file. The others' are named after their faults: NAME.CHECK.gc-pause.json.
void add_other_causes(RunReport& report, std::vector<search::CheckCauses> checks, const RunSpec& spec,
                      int jobs, const Output& output) {
  if (const auto error = search::find_other_causes(spec, checks, jobs))
    report.notes.push_back("the search for other causes stopped early: " + *error);
  for (const auto& [name, witnesses] : checks) {
    CheckReport& check = *std::ranges::find(report.checks, name, &CheckReport::name);
    const std::string first = check.witness.value().replay;
    check.witness = save(witnesses.front(), name, true, first, spec, output);
    std::set<std::string> taken;
    for (const TrialResult& other : std::span(witnesses).subspan(1)) {
      std::string causes = joined(search::causes_of(other, name), ".");
      if (causes.empty()) causes = "no-fault";
      if (!taken.insert(causes).second) causes += ".other";
      const auto replay = std::filesystem::path(first).replace_extension(causes + ".json");
      check.other_witnesses.push_back(save(other, name, true, replay, spec, output));
    }
  }
}

}  // namespace

Witness witness_of(const TrialResult& result, std::string_view check, bool shrunk) {
  const Findings& findings = *result.findings_of(check);
  const Violation& violation = findings.example.value();
  Scene scene{result.events, result.header.rules, violation, shrunk};
  // In a shorter time no TTL can have had a part, unless it removed a key at once.
  const bool removed = std::ranges::any_of(
      result.ttl_remarks, [](const auto& remark) { return remark.second == search::TtlWatch::key_removed; });
  if (removed || violation.at >= result.header.rules.time_scale() / 100) scene.remarks = &result.ttl_remarks;
  report::Told told = report::tell_story(scene, check, *result.checks);
  const std::string settings = result.drawn_settings.empty()
                                   ? ""
                                   : (violation.summary.ends_with('.') ? " " : ". ") +
                                         std::string("This trial drew ") + listed(result.drawn_settings) +
                                         ".";
  return {.summary = violation.summary + settings,
          .trial = result.header.trial,
          .story = std::move(told.story),
          .picture_json = report::picture_json({result.events, result.header.rules, violation, told.whole},
                                               *findings.kind),
          .causes = shrunk ? std::optional(search::causes_of(result, check)) : std::nullopt,
          .tolerated_by = violation.tolerated_by,
          .fix = std::move(told.fix)};
}

search::Replay replay_of(const TrialResult& result, const std::string& check, const RunSpec& spec) {
  const Findings& findings = *result.findings_of(check);
  lua::RecipeFiles files = spec.files;
  files.scripts = result.scripts;
  return {.check = check,
          .summary = findings.example.value().summary,
          .tolerated = !findings.untolerated(),
          .server = spec.server.text(),
          .trial = result.header.trial,
          .scenario_json = result.header.scenario_json,
          .recipe = std::move(files),
          .adapter = spec.plan.adapter,
          .runtime = spec.plan.traits.runtime,
          .decisions = result.decisions,
          .of_service = spec.plan.traits.is_service,
          .scenario_file = spec.plan.traits.is_service || spec.plan.verify
                               ? std::optional(spec.plan.scenario_file)
                               : std::nullopt};
}

std::vector<TrialResult> add_witnesses(RunReport& report, const Totals& totals, const RunSpec& spec, int jobs,
                                       const Output& output, const std::string& name,
                                       bool seek_other_causes) {
  std::vector<CheckReport*> to_shrink;
  std::vector<search::CheckCauses> decisive;
  for (CheckReport& check : report.checks) {
    if (check.result != Result::violated) continue;
    const TrialResult& failure = totals.example_of(check.name);
    if (failure.witnesses.contains(check.name)) {
      check.witness = failure.witnesses.at(check.name);
      continue;
    }
    // One that is not counted is small already, and may have a scenario of its own.
    check.witness = save(failure, check.name, failure.uncounted,
                         fmt::format("replays/{}.{}.json", name, check.name), spec, output);
    if (!failure.uncounted) to_shrink.push_back(&check);
    // Only one that was shrunk in this run has its questions.
    if (failure.uncounted && !failure.asked.empty() && check.decisive())
      decisive.push_back({check.name, {failure}});
  }

  search::Workers workers(spec, jobs, std::ssize(to_shrink),
                          [&](search::TrialRunner& runner, std::int64_t index) {
                            const CheckReport& check = *to_shrink[static_cast<std::size_t>(index)];
                            return smallest_witness(runner, totals.example_of(check.name), check);
                          });
  std::vector<TrialResult> worse;
  for (CheckReport* check : to_shrink) {
    TrialResult smallest;
    try {
      smallest = workers.next().value();
    } catch (const Interrupted&) {
      break;
    }
    if (smallest.events.empty() && interrupt_signal() != 0) continue;
    if (smallest.events.empty()) {
      report.notes.push_back(fmt::format(
          "its violation of {} did not recur, so it is not shrunk and may not replay", check->name));
      continue;
    }
    if (smallest.difference && report.difference.empty())
      search::note_difference(*smallest.difference, report);
    check->witness = save(smallest, check->name, true, check->witness.value().replay, spec, output);
    if (check->decisive()) {
      decisive.push_back({check->name, {std::move(smallest)}});
    } else if (check->tolerated == check->violations && smallest.findings_of(check->name)->untolerated()) {
      worse.push_back(std::move(smallest));
    }
  }
  // With worse ones the run is judged again.
  if (seek_other_causes && worse.empty()) add_other_causes(report, std::move(decisive), spec, jobs, output);
  if (interrupt_signal() != 0 && !to_shrink.empty())
    report.notes.emplace_back("shrinking was interrupted, so its witnesses are the smallest so far");
  return worse;
}

}  // namespace lockstep::run
