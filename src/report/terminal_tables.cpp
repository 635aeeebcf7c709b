#include <fmt/format.h>

#include "report/forms.hpp"
#include "report/load_tables.hpp"
#include "report/terminal_parts.hpp"

namespace lockstep::report {
namespace {

// Each with why it does not fail the run, and how it compares with the baseline.
std::string violated_checks(const RunReport& run) {
  std::vector<std::string> names;
  for (const CheckReport& check : run.checks) {
    if (check.result == Result::violated) names.push_back(check.name + standing_text(check));
  }
  return names.empty() ? "none" : joined(names, ", ");
}

std::vector<Cell> result_row(const RunReport& run, Brevity brevity) {
  std::vector<Cell> row = {{run.recipe}, headline(run.verdict)};
  if (run.verdict == Verdict::pass) row.back().text = "pass";
  for (const std::int64_t count : {run.trials, run.tally.calls(Outcome::ok), run.tally.calls(Outcome::fail),
                                   run.tally.calls(Outcome::info), run.faults_injected()}) {
    row.push_back({with_commas(count), Color::plain, true});
  }
  row.push_back({brevity == Brevity::verbose ? violated_checks(run) : ""});
  return row;
}

std::string checks_and_faults(Runs runs, const Painter& painter) {
  std::map<std::string, std::int64_t> faults;
  std::vector<std::string> required;
  for (const RunReport& run : runs) {
    for (const auto& [name, count] : run.faults) faults[name] += count;
    for (const CheckReport& check : run.checks) {
      if (check.required && check.result != Result::skipped) add_once(required, check.name);
    }
  }
  std::vector<std::string> injected;
  for (const auto& [name, count] : faults) injected.push_back(fmt::format("{} {}", name, count));
  std::string text;
  if (!required.empty()) text += painter.line("Required: " + joined(required, ", "), Color::dim, 2);
  if (!injected.empty()) text += painter.line("Faults injected: " + joined(injected, ", "), Color::dim, 2);
  return text;
}

// The first row holds the headings, and the first column the names.
std::string figures_text(const std::vector<LoadTables::Row>& table, const Painter& painter) {
  Rows rows;
  for (const LoadTables::Row& row : table) {
    const Color color = rows.empty() ? Color::dim : Color::plain;
    std::vector<Cell>& cells = rows.emplace_back();
    for (const std::string& cell : row) cells.push_back({cell, color, !cells.empty()});
    // Only cells before the last are aligned.
    cells.emplace_back();
  }
  return in_columns(rows, 2, painter);
}

std::string busiest_call(const RunReport& run) {
  const auto& operations = run.load.operations;
  const auto busiest =
      std::ranges::max_element(operations, {}, [](const auto& entry) { return entry.second.calls_per_s; });
  return busiest == operations.end() ? "" : busiest->first;
}

}  // namespace

std::vector<Runs> by_scenario(Runs runs) {
  std::vector<Runs> stretches;
  for (auto first = runs.begin(); first != runs.end();) {
    const auto last = std::find_if(first, runs.end(), [&](const RunReport& run) {
      return std::tie(run.scenario, run.server, run.mode) !=
             std::tie(first->scenario, first->server, first->mode);
    });
    stretches.emplace_back(first, last);
    first = last;
  }
  return stretches;
}

std::string with_commas(std::int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string setting_text(const RunReport& run) {
  return run.mode == "jepsen" ? "a Jepsen history"
                              : fmt::format("{}, {}, seed {}", run.mode, run.server, run.seed);
}

std::string runs_table(Runs runs, Brevity brevity, const Painter& painter) {
  Rows rows = {{{"recipe", Color::dim}, {"verdict", Color::dim}}};
  for (const char* heading : {"trials", "ok", "refused", "unknown", "faults"})
    rows.front().push_back({heading, Color::dim, true});
  rows.front().push_back(brevity == Brevity::verbose ? Cell{"violated", Color::dim} : Cell());
  for (const RunReport& run : runs) rows.push_back(result_row(run, brevity));
  return painter(runs.front().scenario, Color::bold) +
         painter.line("  (" + setting_text(runs.front()) + ")") + in_columns(rows, 2, painter) +
         (brevity == Brevity::verbose ? checks_and_faults(runs, painter) : "");
}

std::string load_text(const RunReport& run, const Painter& painter) {
  const auto [tables, facts] = load_tables(run);
  std::string text;
  for (const auto& table : tables) text += figures_text(table, painter);
  Rows rows;
  for (const auto& [name, fact] : facts) rows.push_back({{name, Color::dim}, {fact}});
  text += in_columns(rows, 2, painter);
  return text.empty() ? "" : painter.line(run.recipe + "  load", Color::bold) + text + "\n";
}

std::string brief_load_text(Runs runs, Brevity brevity, const Painter& painter) {
  std::vector<LoadTables::Row> table;
  for (const RunReport& run : runs) {
    if (run.load_detail != LoadDetail::brief || !run.load.measured) continue;
    std::vector<LoadTables::Row> own = calls_table(run);
    if (table.empty()) table.push_back(own.front());
    for (LoadTables::Row& row : std::span(own).subspan(1)) {
      if (brevity > Brevity::no_table && row.front() != busiest_call(run)) continue;
      if (runs.size() > 1) row.front().insert(0, run.recipe + " ");
      table.push_back(std::move(row));
    }
  }
  return table.size() > 1 ? figures_text(table, painter) : "";
}

}  // namespace lockstep::report
