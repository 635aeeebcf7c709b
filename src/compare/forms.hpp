#pragma once

#include "compare/comparison.hpp"
#include "report/cases.hpp"
#include "report/columns.hpp"

// A comparison for its readers. `runs` are the report's, and `folder` is where it lies.
namespace lockstep::compare {

// A witness for each unsafe recipe, the tables, the conclusion, and last the headline.
std::string comparison_terminal(const Comparison& comparison, const std::vector<RunReport>& runs,
                                const std::filesystem::path& folder, const report::Painter& painter);
// Its tables alone.
std::string comparison_tables(const Comparison& comparison, const std::vector<RunReport>& runs,
                              const std::filesystem::path& folder, const report::Painter& painter);

// As summary_markdown().
std::string comparison_markdown(const Comparison& comparison, const std::vector<RunReport>& runs,
                                const std::filesystem::path& folder, std::size_t most_bytes);

// A case for the ranking, and one for each recipe under each fault. Only a comparison that fails has failed
// cases, and only an inconclusive one has inconclusive ones.
report::Suite comparison_suite(const Comparison& comparison, const std::vector<RunReport>& runs,
                               const std::filesystem::path& folder);

}  // namespace lockstep::compare
