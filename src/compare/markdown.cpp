// A comparison as summary.md.
#include <fmt/format.h>

#include "base/text.hpp"
#include "compare/forms.hpp"
#include "compare/tables.hpp"
#include "report/markdown_parts.hpp"

namespace lockstep::compare {
namespace {

using report::Cell;
using report::Color;
using report::inert;
using namespace report::markdown;

std::string stressed(const std::string& text, Color color) {
  return color == Color::bold || color == Color::red ? "**" + text + "**" : text;
}

// Only a row's first cell is the user's text.
std::string cell_text(const Cell& cell, bool first) {
  if (first) return code(inert(cell.text));
  return stressed(cell.text.starts_with('*') ? "\\" + cell.text : cell.text, cell.color);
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

std::string survival_cell(const Comparison& comparison, const Contender& contender, std::size_t column,
                          const std::vector<RunReport>& runs) {
  const Survival& survival = contender.survival.at(column);
  const Cell outcome = outcome_words(comparison, contender, column);
  std::vector<std::string> lines = {stressed(prose(inert(outcome.text)), outcome.color)};
  if (survival.run) lines.push_back(effort_words(survival));
  std::vector<std::string> links;
  for (const WitnessLink& link : witness_links(survival, runs))
    links.push_back(fmt::format("[{}]({})", prose(inert(link.label)), link.page));
  if (!links.empty())
    lines.push_back((links.size() == 1 ? "Witness: " : "Witnesses: ") + joined(links, ", "));
  return joined(lines, "<br>");
}

// A row for each fault, since there are more faults than recipes and words need width.
std::string survival_table(const Comparison& comparison, const std::vector<RunReport>& runs) {
  std::vector<std::string> headings = {"fault"};
  for (const Contender& contender : comparison.contenders) headings.push_back(code(inert(contender.recipe)));
  std::string text = table_row(headings) + table_row(std::vector<std::string>(headings.size(), "---"));
  for (std::size_t column = 0; column < comparison.columns.size(); ++column) {
    std::vector<std::string> cells = {prose(inert(comparison.columns[column]))};
    for (const Contender& contender : comparison.contenders)
      cells.push_back(survival_cell(comparison, contender, column, runs));
    text += table_row(cells);
  }
  return text + "\n";
}

std::string legend_block(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += inert(line) + "\n";
  return code_block(text);
}

// The label keeps a user's text from opening a line.
std::string labelled(std::string_view label, std::vector<std::string> sentences) {
  for (std::string& sentence : sentences) sentence = prose(inert(sentence));
  return sentences.empty() ? "" : fmt::format("**{}.** {}\n\n", label, joined(sentences, "<br>"));
}

}  // namespace

std::string comparison_markdown(const Comparison& comparison, const std::vector<RunReport>& runs,
                                const std::filesystem::path& folder, std::size_t most_bytes) {
  Parts parts = {
      {Rank::verdict, fmt::format("## {}\n\n", prose(inert(comparison.headline)))},
      {Rank::verdict, labelled("Result", comparison.conclusion)},
      {Rank::failure, fmt::format("`lockstep compare` of {}: {}.\n\n", code(inert(comparison.scenario)),
                                  prose(inert(setting_of(comparison)))) +
                          table_text(ranking_table(comparison)) + legend_block(figures_legend(comparison))},
      {Rank::doubt, labelled("Note", comparison.notes)},
      {Rank::failure, "### What each survives\n\n" + survival_table(comparison, runs) +
                          legend_block(survival_legend(comparison, runs))}};
  if (!comparison.points.empty()) {
    parts.push_back({Rank::story, fmt::format("### {}\n\n{}", prose(inert(curve_title(comparison))),
                                              table_text(curve_table(comparison)))});
  }

  // A CI system shows this file without the page beside it, so the witnesses are here too.
  const report::Suite suite = comparison_suite(comparison, runs, folder);
  std::size_t next_case = 1;
  for (const Contender& contender : comparison.contenders) {
    for (const Survival& survival : contender.survival) {
      const report::Case& each = suite.cases.at(next_case++);
      if (each.detail.empty()) continue;
      parts.push_back(
          {survival.broken.empty() ? Rank::remark : Rank::table,
           fmt::format("{}: {}\n\n<details><summary>How it happened</summary>\n\n{}</details>\n\n",
                       code(each.name), prose(each.message), code_block(each.detail))});
    }
  }
  return within(parts, most_bytes);
}

}  // namespace lockstep::compare
