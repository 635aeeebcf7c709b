#pragma once

#include "verdict/result.hpp"

namespace lockstep::report {

// A run's load figures as text, for the terminal and for Markdown. It holds users' text as it came.
struct LoadTables {
  using Row = std::vector<std::string>;
  // Each has a row of headings, then rows of a name and its figures.
  std::vector<std::vector<Row>> tables;
  std::vector<std::pair<std::string, std::string>> facts;
};

// The first of the tables: a row for each operation.
std::vector<LoadTables::Row> calls_table(const RunReport& run);

// Empty if the run has no such figures.
LoadTables load_tables(const RunReport& run);

// What the run's checks counted: "dead tasks 0, deliveries 68".
std::string counts_text(const RunReport& run);

}  // namespace lockstep::report
