#include <span>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/cases.hpp"
#include "report/forms.hpp"
#include "report/known_limits.hpp"
#include "report/load_tables.hpp"
#include "report/markdown_parts.hpp"

namespace lockstep::report {
namespace {

using namespace markdown;
using State = Case::State;

std::string verdict_word(Verdict verdict) {
  return std::string(name_list("pass", "**FAIL**", "**INCONCLUSIVE**", "skipped").at(number(verdict)));
}

std::string violated_in(const RunReport& run) {
  std::vector<std::string> names;
  for (const CheckReport& check : run.checks) {
    if (check.result != Result::violated) continue;
    names.push_back(check.fails() ? "**" + code(inert(check.name)) + "**" : code(inert(check.name)));
  }
  for (const GateReport& gate : run.gates) {
    if (gate.result == Result::violated) names.push_back("**" + code(inert(gate.name)) + "**");
  }
  return names.empty() ? "none" : joined(names, ", ");
}

// It names every known limit, so that nobody reads a pass as "two holders never happened".
std::string overview(const std::vector<RunReport>& runs) {
  std::vector<std::string> failed;
  for (const RunReport& run : runs) {
    for (const CheckReport& check : run.checks) {
      if (check.decisive() && check.fails()) add_once(failed, code(inert(check.name)));
    }
  }
  std::string text = verdicts_text(runs) + ".";
  if (!failed.empty()) text += fmt::format(" Checks violated: {}.", joined(failed, ", "));
  std::string limits;
  for (const KnownLimit& limit : known_limits(runs))
    limits += fmt::format("- {}: {}\n", limit.label(), prose(inert(limit.text(runs.size()))));
  return text + "\n\n" + (limits.empty() ? "" : limits + "\n");
}

void add_problems(Parts& parts, const std::vector<Suite>& suites, State state) {
  const bool failed = state == State::failed;
  for (const Suite& suite : suites) {
    for (const Case& each : suite.cases) {
      if (each.state != state) continue;
      parts.push_back(
          {failed ? Rank::failure : Rank::doubt,
           fmt::format("### {}: {} in {}\n\n**{}.** {}\n\n", code(suite.subject), code(each.name),
                       code(suite.scenario), failed ? "Failed" : "Inconclusive", prose(each.message))});
      if (!each.detail.empty()) parts.push_back({Rank::story, code_block(each.detail)});
    }
  }
}

void add_table(Parts& parts, const std::vector<RunReport>& runs, const std::vector<Suite>& suites) {
  std::string head = "### Runs\n\n" +
                     table_row({"Scenario", "Recipe", "Verdict", "Broken checks (bold fails the run)",
                                "Trials", "Calls ok / refused / unknown", "Faults", "Server", "Seed"}) +
                     "|---|---|---|---|--:|--:|--:|---|--:|\n";
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const RunReport& run = runs[index];
    const std::string calls = fmt::format("{} / {} / {}", run.tally.calls(Outcome::ok),
                                          run.tally.calls(Outcome::fail), run.tally.calls(Outcome::info));
    const std::string row =
        table_row({code(suites[index].scenario), code(suites[index].subject), verdict_word(run.verdict),
                   violated_in(run), std::to_string(run.trials), calls, std::to_string(run.faults_injected()),
                   prose(inert(run.server)), std::to_string(run.seed)});
    parts.push_back({Rank::table, std::exchange(head, "") + row});
  }
}

void add_load(Parts& parts, const RunReport& run, const Suite& suite) {
  const auto [tables, facts] = load_tables(run);
  std::string text;
  for (const auto& rows : tables) {
    for (LoadTables::Row row : rows) {
      const bool headings = row == rows.front();
      for (std::string& cell : row) cell = prose(inert(cell));
      text += table_row(row);
      if (!headings) continue;
      std::ranges::fill(row, "--:");
      row.front() = "---";
      text += table_row(row);
    }
    text += "\n";
  }
  for (const auto& [name, fact] : facts) text += fmt::format("- {}: {}\n", name, prose(inert(fact)));
  if (text.empty()) return;
  parts.push_back({Rank::remark, fmt::format("\n#### Load of {} in {}\n\n{}", code(suite.subject),
                                             code(suite.scenario), text)});
}

// What does not fail a run, yet should be known; folded, since a catalogue has hundreds.
void add_remarks(Parts& parts, const RunReport& run, const Suite& suite) {
  std::string items;
  for (const std::string& reason : run.reasons) items += fmt::format("- Verdict: {}\n", prose(inert(reason)));
  for (const std::string& note : run.notes) items += fmt::format("- Note: {}\n", prose(inert(note)));
  if (!run.tally.counts.empty()) items += fmt::format("- Counts: {}\n", prose(inert(counts_text(run))));
  for (const std::string& gap : run.not_tested) items += fmt::format("- Not tested: {}\n", prose(inert(gap)));
  std::string stories;
  for (const Case& each : std::span(suite.cases).subspan(1)) {
    if (each.message.empty() || (each.state != State::tolerated && each.state != State::passed)) continue;
    items += fmt::format("- {}: {}\n", code(each.name), prose(each.message));
    if (!each.detail.empty()) stories += code_block(each.detail);
  }
  if (items.empty()) return;
  if (!stories.empty())
    stories = "<details><summary>How it happened</summary>\n\n" + stories + "</details>\n";
  parts.push_back({Rank::remark, fmt::format("\n#### {} in {}\n\n{}\n{}", code(suite.subject),
                                             code(suite.scenario), items, stories)});
}

}  // namespace

std::string summary_markdown(const std::vector<RunReport>& runs, const std::filesystem::path& folder,
                             std::size_t most_bytes) {
  const std::vector<Suite> suites = suites_of(runs, folder);
  const std::string verdict = headline(overall_verdict(runs)).text;
  const bool interrupted = std::ranges::any_of(runs, &RunReport::interrupted);
  Parts parts = {
      {Rank::verdict, fmt::format("## lockstep: {}{}\n\n", verdict, interrupted ? " (interrupted)" : "")},
      {Rank::verdict, overview(runs)}};
  add_problems(parts, suites, State::failed);
  add_problems(parts, suites, State::inconclusive);
  add_table(parts, runs, suites);
  for (std::size_t index = 0; index < runs.size(); ++index) {
    add_load(parts, runs[index], suites[index]);
    add_remarks(parts, runs[index], suites[index]);
  }
  // Whatever is appended next must not continue the last block.
  parts.push_back({Rank::remark, "\n"});
  return within(parts, most_bytes);
}

}  // namespace lockstep::report
