#include "run/witnesses.hpp"

#include <fmt/format.h>

#include "os/interrupt.hpp"
#include "base/text.hpp"
#include "report/picture.hpp"
#include "search/determinism_check.hpp"
#include "search/other_cause.hpp"
#include "search/shrink.hpp"
#include "search/workers.hpp"
#include "runtime/scheduler/scheduled_process.hpp"
#include "report/story.hpp"

namespace lockstep {
namespace {

void save(const Played& played, const CheckReport& check, const Assignment& assignment,
          const Output& output) {
  write_replay(output.place(check.witness.value().replay), replay_of(played, check.name, assignment));
}

// Without events if the failure does not recur.
Played smallest_witness(Player& player, const Played& failure, const CheckReport& check) {
  Played smallest = shrink(player, failure, check.name, check.decisive()).value_or(Played());
  if (smallest.events.empty() || interrupt_signal() != 0) return smallest;
  const bool lost_excuse =
      check.tolerated == check.violations && smallest.findings_of(check.name)->unexcused();
  // That would fail the run, so it must not come of late timers.
  if (lost_excuse && player.plan().adapter &&
      !play_punctually(player, smallest).findings_of(check.name)->unexcused())
    return failure;
  smallest.difference = difference_of_rerun(player, smallest);
  return smallest;
}

void add_other_witness(CheckReport& check, const Played& witness, const Assignment& assignment, int jobs,
                       const Output& output) {
  try {
    const std::optional<Played> other = find_other_cause(assignment, witness, check.name, jobs);
    if (!other) return;
    check.other_witness = witness_of(*other, check.name, true);
    check.other_witness->replay =
        std::filesystem::path(check.witness.value().replay).replace_extension("other.json");
    write_replay(output.place(check.other_witness->replay), replay_of(*other, check.name, assignment));
  } catch (const Interrupted&) {
    return;
  } catch (const scheduler::Unschedulable&) {
    return;
  }
}

}  // namespace

Witness witness_of(const Played& played, std::string_view check, bool shrunk) {
  const Violation& violation = played.findings_of(check)->example.value();
  const bool whole = shrunk && tell(played.events, violation, Telling::whole).omitted == 0;
  const Telling telling = whole ? Telling::whole : Telling::around;
  const std::string settings =
      played.drawn_settings.empty() ? "" : " This trial drew " + listed(played.drawn_settings) + ".";
  return {violation.summary + settings, played.header.trial, tell(played.events, violation, telling),
          picture_json({played.events, played.header.rules, violation, whole}, *played.findings_of(check)->kind)};
}

Replay replay_of(const Played& played, const std::string& check, const Assignment& assignment) {
  const Findings& findings = *played.findings_of(check);
  RecipeFiles files = assignment.files;
  files.scripts = played.scripts;
  return {.check = check,
          .summary = findings.example.value().summary,
          .tolerated = !findings.unexcused(),
          .server = assignment.server.text(),
          .trial = played.header.trial,
          .scenario_json = played.header.scenario_json,
          .recipe = std::move(files),
          .adapter = assignment.plan.adapter,
          .runtime = assignment.plan.traits.runtime,
          .decisions = played.decisions};
}

std::vector<Played> add_witnesses(RunReport& report, const Totals& totals, const Assignment& assignment,
                                  int jobs, const Output& output, const std::string& name,
                                  bool seek_other_causes) {
  std::vector<CheckReport*> to_shrink;
  for (CheckReport& check : report.checks) {
    if (check.result != Result::violated) continue;
    const Played& failure = totals.example_of(check.name);
    if (const auto story = failure.stories.find(check.name); story != failure.stories.end()) {
      check.witness = {failure.findings_of(check.name)->example.value().summary, failure.header.trial,
                       story->second, failure.pictures.at(check.name)};
      continue;
    }
    // One that is not counted is small already, and may have a scenario of its own.
    check.witness = witness_of(failure, check.name, failure.uncounted);
    check.witness->replay = fmt::format("replays/{}.{}.json", name, check.name);
    save(failure, check, assignment, output);
    if (!failure.uncounted) to_shrink.push_back(&check);
  }

  Workers workers(assignment, jobs, std::ssize(to_shrink), [&](Player& player, std::int64_t index) {
    const CheckReport& check = *to_shrink[static_cast<std::size_t>(index)];
    return smallest_witness(player, totals.example_of(check.name), check);
  });
  std::vector<Played> worse;
  for (CheckReport* check : to_shrink) {
    Played smallest;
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
    if (smallest.difference && report.difference.empty()) note_difference(*smallest.difference, report);
    save(smallest, *check, assignment, output);
    std::string replay = check->witness.value().replay;
    check->witness = witness_of(smallest, check->name, true);
    check->witness->replay = std::move(replay);
    if (seek_other_causes && check->fails() && !check->expected) {
      add_other_witness(*check, smallest, assignment, jobs, output);
      seek_other_causes = false;
    }
    if (check->tolerated == check->violations && smallest.findings_of(check->name)->unexcused())
      worse.push_back(std::move(smallest));
  }
  if (interrupt_signal() != 0 && !to_shrink.empty())
    report.notes.emplace_back("shrinking was interrupted, so its witnesses are the smallest so far");
  return worse;
}

}  // namespace lockstep
