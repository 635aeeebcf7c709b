// The words and tables that the terminal, Markdown and JUnit share. reports/js/survival.js has the page's.
#pragma once

#include "compare/comparison.hpp"
#include "report/columns.hpp"

namespace lockstep::compare {

// "held", "breaks no-overdraft", "not shown: the fault was never injected".
report::Cell outcome_words(const Comparison& comparison, const Contender& contender, std::size_t column);
// "2,000 trials, 312 faults". Empty if nothing ran.
std::string effort_words(const Survival& survival);

struct WitnessLink {
  std::string label;   // the check, and the witness's number from the second on
  std::string page;    // its place on the page, as a relative URL
  std::string replay;  // relative to the report's folder; empty in `live`
};
// Every witness of a cell, those of the broken checks first.
std::vector<WitnessLink> witness_links(const Survival& survival, const std::vector<RunReport>& runs);

struct ComparisonTable {
  std::vector<std::string> headings;
  report::Rows rows;
};

// Its place, or why it has none.
report::Cell standing_of(const Contender& contender, const Comparison& comparison);
// A row for each recipe: its name, its standing, and its figures.
ComparisonTable ranking_table(const Comparison& comparison);
// A row for each recipe and point: its name, the point, and its figures.
ComparisonTable curve_table(const Comparison& comparison);

// The server, the load and the repeats.
std::string setting_of(const Comparison& comparison);
// Sentences that explain the cells, among them what each violated check demands.
std::vector<std::string> survival_legend(const Comparison& comparison, const std::vector<RunReport>& runs);
std::vector<std::string> figures_legend(const Comparison& comparison);
// What the curve's table shows.
std::string curve_title(const Comparison& comparison);

}  // namespace lockstep::compare
