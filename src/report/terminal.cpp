// The report as the terminal shows it: a pass in a few lines, and a failure with the witnesses that fail it.
#include <fmt/format.h>

#include "base/names.hpp"
#include "report/forms.hpp"
#include "report/known_limits.hpp"
#include "report/terminal_parts.hpp"

namespace lockstep::report {
namespace {

constexpr std::ptrdiff_t most_lines_of_pass = 15;

std::ptrdiff_t lines_in(const std::string& text) { return std::ranges::count(text, '\n'); }

// "2,000 trials, 61,000 calls, 14,120 faults".
std::string effort_text(Runs runs) {
  std::int64_t trials = 0;
  std::int64_t calls = 0;
  std::int64_t faults = 0;
  Duration live{};
  for (const RunReport& run : runs) {
    if (run.mode == "sim") trials += run.trials;
    if (run.mode == "live") live += run.elapsed;
    for (const std::int64_t count : run.tally.by_outcome) calls += count;
    faults += run.faults_injected();
  }
  std::vector<std::string> parts;
  if (trials > 0) parts.push_back(counted_with_commas(trials, "trial"));
  if (live > Duration()) parts.push_back(fmt::format("{:.1f}s live", in_seconds(live)));
  parts.push_back(counted_with_commas(calls, "call"));
  parts.push_back(counted_with_commas(faults, "fault"));
  return joined(parts, ", ");
}

// What the tables would have said.
std::string subjects_text(Runs runs) {
  std::vector<std::string> scenarios;
  std::vector<std::string> settings;
  std::vector<const RunReport*> all;
  for (const RunReport& run : runs) {
    add_once(scenarios, run.scenario);
    add_once(settings, setting_text(run));
    all.push_back(&run);
  }
  if (scenarios.size() > 1)
    return fmt::format("{} of {}", counted(std::ssize(runs), "run"),
                       counted(std::ssize(scenarios), "scenario"));
  return fmt::format("{} in {} ({})", runs_text(all), scenarios.front(), joined(settings, "; "));
}

std::string verdict_line(const std::vector<RunReport>& runs, Brevity brevity, const Painter& painter) {
  const Verdict verdict = overall_verdict(runs);
  std::vector<std::string> failed;
  for (const RunReport& run : runs) {
    for (const CheckReport& check : run.checks) {
      if (check.fails() && check.decisive()) add_once(failed, check.name + (check.change ? " (new)" : ""));
    }
    for (const GateReport& gate : run.gates) {
      if (gate.result == Result::violated) add_once(failed, "gate " + gate.name);
    }
  }
  std::string text = "  " + effort_text(runs);
  if (brevity > Brevity::ample) text += ": " + subjects_text(runs);
  if (std::ranges::any_of(runs, [&](const RunReport& run) { return run.verdict != verdict; }))
    text += ". " + verdicts_text(runs);
  if (!failed.empty()) text += ". Violated: " + joined(failed, ", ");
  const Cell word = headline(verdict);
  return painter(word.text, word.color) + painter(text + ".") +
         (std::ranges::any_of(runs, &RunReport::interrupted) ? painter(" Interrupted.", Color::yellow) : "") +
         "\n";
}

// A run's witnesses and load tables.
std::string details_text(const RunReport& run, const std::filesystem::path& folder, Brevity brevity,
                         const Painter& painter) {
  const bool verbose = brevity == Brevity::verbose;
  std::string text;
  for (CheckReport check : run.checks) {
    if (!check.witness || !(verbose || (check.decisive() && check.fails()))) continue;
    std::erase_if(check.other_witnesses,
                  [&](const Witness& other) { return !verbose && !other.tolerated_by.empty(); });
    text += witnesses_text(run.recipe, std::move(check), folder, painter, verbose) + "\n";
  }
  return verbose || run.load_detail == LoadDetail::full ? text + load_text(run, painter) : text;
}

struct ExpectedWitness {
  std::string check;
  std::string text;
};

// A scenario that expects one recipe to break is there to show how, as the demo is. Empty if there are more
// such recipes, or if the story is too long for a pass.
ExpectedWitness expected_witness(Runs runs, const std::filesystem::path& folder, const Painter& painter) {
  constexpr std::ptrdiff_t most_lines = 12;
  const auto is_proven = [](const CheckReport& check) { return check.expected && check.witness; };
  const auto is_broken = [&](const RunReport& run) { return std::ranges::any_of(run.checks, is_proven); };
  if (std::ranges::count_if(runs, is_broken) != 1) return {};
  const RunReport& run = *std::ranges::find_if(runs, is_broken);
  CheckReport check = *std::ranges::find_if(run.checks, is_proven);
  check.other_witnesses.clear();
  const std::string text = witnesses_text(run.recipe, check, folder, painter);
  if (lines_in(text) > most_lines) return {};
  // In place of the witness's own heading, which would read as a failure.
  const std::string heading =
      fmt::format("{} is broken, as expected: {}", run.recipe, known_limit(run, check).text(1));
  return {check.name, painter.line(heading, Color::bold) + text.substr(text.find('\n') + 1)};
}

std::string pass_text(const std::vector<RunReport>& runs, std::string_view told, Brevity brevity,
                      const Painter& painter) {
  std::string text;
  if (brevity == Brevity::ample) {
    for (const Runs scenario : by_scenario(runs)) text += runs_table(scenario, brevity, painter);
  }
  if (brevity < Brevity::overviews) text += brief_load_text(runs, brevity, painter);
  const std::string verdict = verdict_line(runs, brevity, painter);
  const std::string remarks = remarks_text(runs, brevity, painter);
  // Remarks are indented, and so need a line above them that names the runs.
  text = brevity == Brevity::ample ? text + remarks + verdict : verdict + text + remarks;
  return text + limits_text(runs, brevity, painter, told);
}

// Drops detail until it fits, but never a note or a known limit.
std::string short_pass(const std::vector<RunReport>& runs, const std::filesystem::path& folder,
                       std::ptrdiff_t most_lines, const Painter& painter) {
  const ExpectedWitness witness = expected_witness(runs, folder, painter);
  const bool one_scenario =
      std::ranges::count(runs, runs.front().scenario, &RunReport::scenario) == std::ssize(runs);
  std::string loads;
  for (const RunReport& run : runs) {
    // Among many scenarios, one that has faults and no rate is there for its faults.
    if (one_scenario || run.faults.empty() || run.load.open_loop)
      loads += details_text(run, folder, Brevity::ample, painter);
  }
  std::string text;
  for (const Brevity brevity :
       {Brevity::ample, Brevity::no_table, Brevity::packed, Brevity::topics, Brevity::overviews}) {
    if (brevity == Brevity::overviews && one_scenario) break;
    text = witness.text + pass_text(runs, witness.check, brevity, painter);
    if (lines_in(text) <= most_lines) break;
  }
  return loads + text;
}

}  // namespace

std::string counted_with_commas(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

Cell headline(Verdict verdict) {
  constexpr auto words = name_list("PASS", "FAIL", "INCONCLUSIVE", "skipped");
  constexpr std::array colors = {Color::green, Color::red, Color::yellow, Color::yellow};
  return {std::string(words.at(number(verdict))), colors.at(number(verdict))};
}

std::string terminal_report(const std::vector<RunReport>& runs, const std::filesystem::path& folder,
                            const Painter& painter, const TerminalOptions& options) {
  if (!options.verbose && overall_verdict(runs) == Verdict::pass)
    return short_pass(runs, folder, most_lines_of_pass - options.other_lines, painter);
  const Brevity brevity = options.verbose ? Brevity::verbose : Brevity::ample;
  std::string text;
  for (const Runs scenario : by_scenario(runs)) {
    const bool passed =
        std::ranges::count(scenario, Verdict::pass, &RunReport::verdict) == std::ssize(scenario);
    if (passed && !options.verbose) continue;
    for (const RunReport& run : scenario) text += details_text(run, folder, brevity, painter);
    text += runs_table(scenario, brevity, painter);
    if (!options.verbose) text += brief_load_text(scenario, brevity, painter);
    text += remarks_text(scenario, brevity, painter) + limits_text(scenario, brevity, painter) + "\n";
  }
  return text + verdict_line(runs, brevity, painter);
}

}  // namespace lockstep::report
