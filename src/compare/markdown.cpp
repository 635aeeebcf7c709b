#include <fmt/format.h>

#include "compare/forms.hpp"
#include "compare/tables.hpp"
#include "report/markdown_parts.hpp"

namespace lockstep::compare {
namespace {

using namespace report::markdown;

// Only a row's first cell is the user's text.
std::string cell_text(const report::Cell& cell, bool first) {
  if (first) return code(report::inert(cell.text));
  const std::string text = cell.text.starts_with('*') ? "\\" + cell.text : cell.text;
  return cell.color == report::Color::bold || cell.color == report::Color::red ? "**" + text + "**" : text;
}

std::string table_text(const ComparisonTable& table) {
  std::vector<std::string> headings;
  std::string rule = "|";
  for (const std::string& heading : table.headings) {
    rule += !table.rows.empty() && table.rows.front().at(headings.size()).right ? "--:|" : "---|";
    headings.push_back(prose(report::inert(heading)));
  }
  std::string text = table_row(headings) + rule + "\n";
  for (const std::vector<report::Cell>& row : table.rows) {
    std::vector<std::string> cells;
    cells.reserve(row.size());
    for (const report::Cell& cell : row) cells.push_back(cell_text(cell, cells.empty()));
    text += table_row(cells);
  }
  return text + "\n";
}

std::string sentences(std::string_view label, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines)
    text += fmt::format("**{}.** {}\n\n", label, prose(report::inert(line)));
  return text;
}

}  // namespace

std::string comparison_markdown(const Comparison& comparison, const std::vector<RunReport>& runs,
                                const std::filesystem::path& folder, std::size_t most_bytes) {
  const report::Suite suite = comparison_suite(comparison, runs, folder);
  std::string legend;
  for (const std::string& line : legend_of(comparison)) legend += report::inert(line) + "\n";
  Parts parts = {
      {Rank::verdict, fmt::format("## lockstep compare: {}\n\n", report::headline(comparison.verdict).text)},
      {Rank::verdict, fmt::format("**Result.** {}\n\n", prose(suite.cases.front().message))},
      {Rank::failure, fmt::format("Scenario {}: {}.\n\n", code(suite.scenario),
                                  prose(report::inert(setting_of(comparison)))) +
                          table_text(survival_table(comparison)) + code_block(legend)},
      {Rank::doubt, sentences("Note", comparison.notes)}};
  if (!comparison.points.empty()) parts.push_back({Rank::story, table_text(curve_table(comparison))});

  std::size_t next_case = 1;
  for (const Contender& contender : comparison.contenders) {
    for (const Survival& survival : contender.survival) {
      const report::Case& each = suite.cases.at(next_case++);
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
