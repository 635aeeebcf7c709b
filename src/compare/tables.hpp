#pragma once

#include "compare/comparison.hpp"
#include "report/columns.hpp"

// What the tables of a comparison say, whichever form draws them.
namespace lockstep::compare {

struct ComparisonTable {
  std::vector<std::string> headings;
  report::Rows rows;
};

// A row for each recipe: its name, its place or safety, a mark for each column, and its figures.
ComparisonTable survival_table(const Comparison& comparison);
inline constexpr std::size_t first_mark_column = 2;
// A row for each recipe and point: its name, the point, and its figures.
ComparisonTable curve_table(const Comparison& comparison);

// The server, the load and the repeats.
std::string setting_of(const Comparison& comparison);
// Lines that explain the marks and figures.
std::vector<std::string> legend_of(const Comparison& comparison);

}  // namespace lockstep::compare
