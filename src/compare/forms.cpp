#include "compare/forms.hpp"

#include <span>

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/forms.hpp"
#include "report/markdown_parts.hpp"

namespace lockstep::compare {
namespace {

using report::Case;
using report::Cell;
using report::Color;
using report::inert;
using report::Painter;
using report::Rows;
using report::Suite;
using State = Case::State;
using namespace report::markdown;

// The faults' names stand in a staircase, so that their columns can be narrow.
Rows survival_rows(const Comparison& comparison) {
  const ComparisonTable table = survival_table(comparison);
  const std::size_t end_of_marks = first_mark_column + comparison.columns.size();
  Rows rows;
  std::vector<Cell> stairs(first_mark_column);
  for (std::size_t column = first_mark_column; column < end_of_marks; ++column) {
    rows.push_back(stairs);
    rows.back().push_back({table.headings[column], Color::dim});
    stairs.push_back({"|", Color::dim});
  }
  stairs.resize(table.headings.size());
  for (std::size_t column = 0; column < stairs.size(); ++column) {
    if (stairs[column].text.empty())
      stairs[column] = {table.headings[column], Color::dim, column >= end_of_marks};
  }
  rows.push_back(stairs);
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  // A row's last cell is not aligned, so each full row gets an empty one.
  for (std::vector<Cell>& row : std::span(rows).subspan(comparison.columns.size())) row.emplace_back();
  return rows;
}

Rows curve_rows(const Comparison& comparison) {
  ComparisonTable table = curve_table(comparison);
  std::vector<Cell> head;
  for (const std::string& heading : table.headings) head.push_back({heading, Color::dim, !head.empty()});
  table.rows.insert(table.rows.begin(), head);
  for (std::vector<Cell>& row : table.rows) row.emplace_back();
  return table.rows;
}

// The first that breaks gets its story, and all get their replay.
std::string witnesses_of(const Contender& contender, const Comparison& comparison,
                         const std::vector<RunReport>& runs, const std::filesystem::path& folder,
                         const Painter& painter) {
  std::string story;
  std::string replays;
  for (std::size_t column = 0; column < contender.survival.size(); ++column) {
    const Survival& survival = contender.survival[column];
    if (!survival.run) continue;
    for (const CheckReport& check : runs.at(*survival.run).checks) {
      if (!check.decisive() || !check.witness) continue;
      if (story.empty()) story = report::witness_text(contender.recipe, check, painter);
      if (check.witness->replay.empty()) continue;
      replays += painter.line(fmt::format("Replay ({}): {}", comparison.columns.at(column),
                                          report::replay_command(folder, check.witness->replay)),
                              Color::dim);
    }
  }
  return story.empty() ? "" : story + replays + "\n";
}

State state_of(Survival::Outcome outcome, Verdict verdict) {
  const std::array states = {
      State::passed, State::tolerated, verdict == Verdict::fail ? State::failed : State::tolerated,
      verdict == Verdict::inconclusive ? State::inconclusive : State::skipped, State::skipped};
  return states.at(number(outcome));
}

// `told` is the suite of its run, if it had one.
Case case_of(const Survival& survival, const Suite* told, Verdict verdict) {
  Case whole{.state = state_of(survival.outcome, verdict)};
  std::vector<std::string> sentences;
  if (!survival.broken.empty())
    sentences.push_back(fmt::format("Unsafe: it breaks {}.", listed(survival.broken)));
  if (!survival.tolerated.empty())
    sentences.push_back(
        fmt::format("Violated, but tolerated or not required: {}.", listed(survival.tolerated)));
  if (!survival.reason.empty()) sentences.push_back(fmt::format("Nothing was shown: {}.", survival.reason));
  whole.message = inert(joined(sentences, " "));
  if (told == nullptr) return whole;
  for (const Case& check : told->cases) {
    if (contains(survival.broken, check.name) || contains(survival.tolerated, check.name))
      whole.detail += fmt::format("{}: {}\n{}", check.name, check.message, check.detail);
  }
  return whole;
}

// Only a row's first cell is the user's text.
std::string cell_text(const Cell& cell, bool first) {
  if (first) return code(inert(cell.text));
  const std::string text = cell.text.starts_with('*') ? "\\" + cell.text : cell.text;
  return cell.color == Color::bold || cell.color == Color::red ? "**" + text + "**" : text;
}

std::string table_text(const ComparisonTable& table) {
  std::vector<std::string> headings;
  std::string rule = "|";
  for (const std::string& heading : table.headings) {
    rule += !table.rows.empty() && table.rows.front().at(headings.size()).right ? "--:|" : "---|";
    headings.push_back(prose(inert(heading)));
  }
  std::string text = table_row(headings) + rule + "\n";
  for (const std::vector<Cell>& row : table.rows) {
    std::vector<std::string> cells;
    for (const Cell& cell : row) cells.push_back(cell_text(cell, cells.empty()));
    text += table_row(cells);
  }
  return text + "\n";
}

std::string sentences(std::string_view label, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += fmt::format("**{}.** {}\n\n", label, prose(inert(line)));
  return text;
}

std::string comparison_tables(const Comparison& comparison, const Painter& painter) {
  std::string text =
      painter(comparison.scenario, Color::bold) + painter.line("  (" + setting_of(comparison) + ")");
  text += report::in_columns(survival_rows(comparison), 2, painter) + "\n";
  for (const std::string& line : legend_of(comparison)) text += painter.line(line, Color::dim, 2);
  if (!comparison.points.empty()) text += "\n" + report::in_columns(curve_rows(comparison), 2, painter);
  if (!comparison.notes.empty()) text += "\n";
  for (const std::string& note : comparison.notes) text += painter.line(note, Color::yellow, 2);
  return text;
}

}  // namespace

std::string comparison_terminal(const Comparison& comparison, const std::vector<RunReport>& runs,
                                const std::filesystem::path& folder, const Painter& painter) {
  std::string text;
  for (const Contender& contender : comparison.contenders)
    text += witnesses_of(contender, comparison, runs, folder, painter);
  text += comparison_tables(comparison, painter) + "\n";
  for (const std::string& sentence : comparison.conclusion) text += painter.line(sentence);
  const Cell word = report::headline(comparison.verdict);
  std::vector<std::string> shares;
  for (const Safety safety : {Safety::safe, Safety::unproven, Safety::unsafe}) {
    if (const auto count = std::ranges::count(comparison.contenders, safety, &Contender::safety); count > 0)
      shares.push_back(fmt::format("{} {}", count, name_of(safety)));
  }
  return text + painter(word.text, word.color) +
         fmt::format("  {} compared ({}).\n", counted(std::ssize(comparison.contenders), "recipe"),
                     joined(shares, ", "));
}

Suite comparison_suite(const Comparison& comparison, const std::vector<RunReport>& runs,
                       const std::filesystem::path& folder) {
  const std::array states = {State::passed, State::failed, State::inconclusive};
  Suite suite{inert(comparison.scenario), "comparison", {}};
  suite.cases.push_back({"ranking", states.at(number(comparison.verdict)),
                         inert(joined(comparison.conclusion, " ")),
                         inert(comparison_tables(comparison, Painter(false)), true)});
  const std::vector<Suite> told = report::suites_of(runs, folder);
  for (const Contender& contender : comparison.contenders) {
    for (std::size_t column = 0; column < contender.survival.size(); ++column) {
      const Survival& survival = contender.survival[column];
      suite.cases.push_back(
          case_of(survival, survival.run ? &told.at(*survival.run) : nullptr, comparison.verdict));
      suite.cases.back().name = inert(fmt::format("{}, {}{}", contender.recipe, comparison.columns.at(column),
                                                  survival.live ? " (live)" : ""));
    }
  }
  return suite;
}

std::string comparison_markdown(const Comparison& comparison, const std::vector<RunReport>& runs,
                                const std::filesystem::path& folder, std::size_t most_bytes) {
  const Suite suite = comparison_suite(comparison, runs, folder);
  std::string legend;
  for (const std::string& line : legend_of(comparison)) legend += inert(line) + "\n";
  Parts parts = {
      {Rank::verdict, fmt::format("## lockstep compare: {}\n\n", report::headline(comparison.verdict).text)},
      {Rank::verdict, fmt::format("**Result.** {}\n\n", prose(suite.cases.front().message))},
      {Rank::failure,
       fmt::format("Scenario {}: {}.\n\n", code(suite.scenario), prose(inert(setting_of(comparison)))) +
           table_text(survival_table(comparison)) + code_block(legend)},
      {Rank::doubt, sentences("Note", comparison.notes)}};
  if (!comparison.points.empty()) parts.push_back({Rank::story, table_text(curve_table(comparison))});

  std::size_t next_case = 1;
  for (const Contender& contender : comparison.contenders) {
    for (const Survival& survival : contender.survival) {
      const Case& each = suite.cases.at(next_case++);
      if (each.message.empty()) continue;
      const std::string story = each.detail.empty() ? ""
                                                    : "<details><summary>How it happened</summary>\n\n" +
                                                          code_block(each.detail) + "</details>\n\n";
      parts.push_back({survival.broken.empty() ? Rank::remark : Rank::table,
                       fmt::format("{}: {}\n\n{}", code(each.name), prose(each.message), story)});
    }
  }
  return within(parts, most_bytes);
}

}  // namespace lockstep::compare
