// A comparison in a terminal of 100 columns. Only commands, stories and words that cannot be broken are
// wider.
#include <sstream>

#include <fmt/format.h>

#include "base/text.hpp"
#include "compare/forms.hpp"
#include "compare/tables.hpp"
#include "report/forms.hpp"

namespace lockstep::compare {
namespace {

using report::Cell;
using report::Color;
using report::Painter;
using report::Rows;

constexpr std::size_t terminal_width = 100;

// Fills lines with whole pieces. The lines after the first are indented by `hang` more.
std::string filled(const std::vector<std::string>& pieces, Color color, std::size_t indent, std::size_t hang,
                   const Painter& painter) {
  std::string text;
  std::string line;
  for (const std::string& piece : pieces) {
    if (!line.empty() && indent + line.size() + 1 + piece.size() > terminal_width) {
      text += painter.line(std::exchange(line, ""), color, indent);
      indent += std::exchange(hang, 0);
    }
    line += (line.empty() ? "" : " ") + piece;
  }
  return line.empty() ? text : text + painter.line(line, color, indent);
}

std::string sentence_lines(const std::string& sentence, Color color, std::size_t indent,
                           const Painter& painter) {
  std::vector<std::string> words;
  std::istringstream stream(printable(sentence));
  for (std::string word; stream >> word;) words.push_back(word);
  return filled(words, color, indent, 2, painter);
}

bool fits_terminal(const Rows& rows) {
  std::istringstream lines(report::in_columns(rows, 2, Painter(false)));
  for (std::string line; std::getline(lines, line);) {
    const auto opens_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; };
    if (std::cmp_greater(std::ranges::count_if(line, opens_character), terminal_width)) return false;
  }
  return true;
}

// Where the recipes' names would make it too wide, each gets a line of its own.
std::string figure_lines(const ComparisonTable& table, const Painter& painter) {
  Rows rows(1);
  for (const std::string& heading : table.headings) {
    const bool right = !table.rows.empty() && table.rows.front().at(rows.front().size()).right;
    rows.front().push_back({heading, Color::dim, right});
  }
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  // A row's last cell is not aligned, so each gets an empty one.
  for (std::vector<Cell>& row : rows) row.emplace_back();
  if (fits_terminal(rows)) return report::in_columns(rows, 2, painter);

  Rows narrow;
  std::string above;
  for (std::vector<Cell>& row : rows) {
    const Cell name = std::exchange(row.front(), {});
    if (!narrow.empty() && std::exchange(above, name.text) != name.text) narrow.push_back({name});
    narrow.push_back(row);
  }
  return report::in_columns(narrow, 2, painter);
}

std::string column_words(const Comparison& comparison, const Contender& contender, std::size_t column) {
  const std::string effort = effort_words(contender.survival.at(column));
  return comparison.columns.at(column) + (effort.empty() ? "" : " (" + effort + ")");
}

// The columns in which a recipe fared alike.
struct Alike {
  Cell outcome;
  std::vector<std::size_t> columns;
};

// What is broken comes first.
std::vector<Alike> grouped_by_outcome(const Comparison& comparison, const Contender& contender) {
  std::vector<Alike> groups;
  for (std::size_t column = 0; column < contender.survival.size(); ++column) {
    const Cell outcome = outcome_words(comparison, contender, column);
    const auto same =
        std::ranges::find(groups, outcome.text, [](const Alike& each) { return each.outcome.text; });
    (same == groups.end() ? groups.emplace_back(Alike{outcome, {}}) : *same).columns.push_back(column);
  }
  std::ranges::stable_partition(groups, [](const Alike& each) { return each.outcome.color == Color::red; });
  return groups;
}

std::string survival_lines(const Comparison& comparison, const Contender& contender,
                           const std::vector<RunReport>& runs, const std::filesystem::path& folder,
                           const Painter& painter) {
  const Cell safety = contender.safety == Safety::safe ? Cell{"safe"} : standing_of(contender, comparison);
  std::string text = painter(contender.recipe, Color::bold) + painter.line(safety.text, safety.color, 2);
  for (const auto& [outcome, columns] : grouped_by_outcome(comparison, contender)) {
    text += sentence_lines(outcome.text, outcome.color, 2, painter);
    std::vector<std::string> bare;
    for (const std::size_t column : columns) {
      const std::vector<WitnessLink> links = witness_links(contender.survival[column], runs);
      if (links.empty()) {
        if (!bare.empty()) bare.back() += ",";
        bare.push_back(column_words(comparison, contender, column));
        continue;
      }
      text += painter.line(column_words(comparison, contender, column), Color::plain, 4);
      for (const WitnessLink& link : links) {
        text += painter.line(
            link.replay.empty() ? (folder / link.page).string() : report::replay_command(folder, link.replay),
            Color::dim, 6);
      }
    }
    text += filled(bare, Color::plain, 4, 0, painter);
  }
  return text + "\n";
}

// The story of the first violation that makes it unsafe.
std::string first_story(const Contender& contender, const std::vector<RunReport>& runs,
                        const Painter& painter) {
  for (const Survival& survival : contender.survival) {
    if (!survival.run) continue;
    for (const CheckReport& check : runs.at(*survival.run).checks) {
      if (check.decisive() && check.witness)
        return report::witness_text(contender.recipe, check, painter) + "\n";
    }
  }
  return "";
}

}  // namespace

std::string comparison_tables(const Comparison& comparison, const std::vector<RunReport>& runs,
                              const std::filesystem::path& folder, const Painter& painter) {
  std::string text;
  for (const Contender& contender : comparison.contenders)
    text += survival_lines(comparison, contender, runs, folder, painter);
  for (const std::string& line : survival_legend(comparison, runs))
    text += sentence_lines(line, Color::dim, 2, painter);

  text += "\n" + painter.line(comparison.scenario + " under load", Color::bold) +
          sentence_lines(setting_of(comparison), Color::dim, 2, painter) +
          figure_lines(ranking_table(comparison), painter);
  for (const std::string& line : figures_legend(comparison))
    text += sentence_lines(line, Color::dim, 2, painter);
  if (!comparison.points.empty())
    text += "\n" + painter.line(curve_title(comparison), Color::bold) +
            figure_lines(curve_table(comparison), painter);
  if (!comparison.notes.empty()) text += "\n";
  for (const std::string& note : comparison.notes) text += sentence_lines(note, Color::yellow, 2, painter);
  return text;
}

std::string comparison_terminal(const Comparison& comparison, const std::vector<RunReport>& runs,
                                const std::filesystem::path& folder, const Painter& painter) {
  std::string text;
  for (const Contender& contender : comparison.contenders) text += first_story(contender, runs, painter);
  text += comparison_tables(comparison, runs, folder, painter) + "\n";
  for (const std::string& sentence : comparison.conclusion) {
    if (sentence != comparison.headline) text += sentence_lines(sentence, Color::plain, 0, painter);
  }
  const std::array colors = {Color::bold, Color::red, Color::yellow};
  return text + sentence_lines(comparison.headline, colors.at(number(comparison.verdict)), 0, painter);
}

}  // namespace lockstep::compare
