#include "report/terminal.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "compare/forms.hpp"
#include "compare/tables.hpp"
#include "report/replay_command.hpp"

namespace lockstep::compare {
namespace {

using report::Rows;

// The faults' names stand in a staircase, so that their columns can be narrow.
Rows survival_rows(const Comparison& comparison) {
  const ComparisonTable table = survival_table(comparison);
  const std::size_t end_of_marks = first_mark_column + comparison.columns.size();
  Rows rows;
  std::vector<report::Cell> stairs(first_mark_column);
  for (std::size_t column = first_mark_column; column < end_of_marks; ++column) {
    rows.push_back(stairs);
    rows.back().push_back({table.headings[column], report::Color::dim});
    stairs.push_back({"|", report::Color::dim});
  }
  stairs.resize(table.headings.size());
  for (std::size_t column = 0; column < stairs.size(); ++column) {
    if (stairs[column].text.empty())
      stairs[column] = {table.headings[column], report::Color::dim, column >= end_of_marks};
  }
  rows.push_back(stairs);
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  // A row's last cell is not aligned, so each full row gets an empty one.
  for (std::vector<report::Cell>& row : std::span(rows).subspan(comparison.columns.size()))
    row.emplace_back();
  return rows;
}

Rows curve_rows(const Comparison& comparison) {
  ComparisonTable table = curve_table(comparison);
  std::vector<report::Cell> head;
  for (const std::string& heading : table.headings)
    head.push_back({heading, report::Color::dim, !head.empty()});
  table.rows.insert(table.rows.begin(), head);
  for (std::vector<report::Cell>& row : table.rows) row.emplace_back();
  return table.rows;
}

// The first that breaks gets its story, and all get their replay.
std::string witnesses_of(const Contender& contender, const Comparison& comparison,
                         const std::vector<RunReport>& runs, const std::filesystem::path& folder,
                         const report::Painter& painter) {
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
                              report::Color::dim);
    }
  }
  return story.empty() ? "" : story + replays + "\n";
}

}  // namespace

std::string comparison_tables(const Comparison& comparison, const report::Painter& painter) {
  std::string text =
      painter(comparison.scenario, report::Color::bold) + painter.line("  (" + setting_of(comparison) + ")");
  text += report::in_columns(survival_rows(comparison), 2, painter) + "\n";
  for (const std::string& line : legend_of(comparison)) text += painter.line(line, report::Color::dim, 2);
  if (!comparison.points.empty()) text += "\n" + report::in_columns(curve_rows(comparison), 2, painter);
  if (!comparison.notes.empty()) text += "\n";
  for (const std::string& note : comparison.notes) text += painter.line(note, report::Color::yellow, 2);
  return text;
}

std::string comparison_terminal(const Comparison& comparison, const std::vector<RunReport>& runs,
                                const std::filesystem::path& folder, const report::Painter& painter) {
  std::string text;
  for (const Contender& contender : comparison.contenders)
    text += witnesses_of(contender, comparison, runs, folder, painter);
  text += comparison_tables(comparison, painter) + "\n";
  for (const std::string& sentence : comparison.conclusion) text += painter.line(sentence);
  const report::Cell word = report::headline(comparison.verdict);
  std::vector<std::string> shares;
  for (const Safety safety : {Safety::safe, Safety::unproven, Safety::unsafe}) {
    if (const auto count = std::ranges::count(comparison.contenders, safety, &Contender::safety); count > 0)
      shares.push_back(fmt::format("{} {}", count, name_of(safety)));
  }
  return text + painter(word.text, word.color) +
         fmt::format("  {} compared ({}).\n", counted(std::ssize(comparison.contenders), "recipe"),
                     joined(shares, ", "));
}

}  // namespace lockstep::compare
