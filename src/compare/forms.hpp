#pragma once

#include "compare/comparison.hpp"
#include "report/cases.hpp"
#include "report/columns.hpp"

// A comparison for its readers. `runs` are the report's, and `folder` is where it lies.
namespace lockstep::compare {

// A witness for each unsafe recipe, the tables, and the conclusion.
std::string comparison_terminal(const Comparison& comparison, const std::vector<RunReport>& runs,
                                const std::filesystem::path& folder, const report::Painter& painter);

// As summary_markdown().
std::string comparison_markdown(const Comparison& comparison, const std::vector<RunReport>& runs,
                                const std::filesystem::path& folder, std::size_t most_bytes);

// A case for the ranking, and one for each recipe under each fault. Only a comparison that fails has failed
// cases, and only an inconclusive one has inconclusive ones.
report::Suite comparison_suite(const Comparison& comparison, const std::vector<RunReport>& runs,
                               const std::filesystem::path& folder);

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
