#include <ranges>
#include <set>

#include <fmt/format.h>

#include "base/names.hpp"
#include "report/forms.hpp"
#include "report/load_tables.hpp"

namespace lockstep::report {
namespace {

// Why a violation does not fail the run, and how it compares with the baseline, in brackets.
std::string tolerance(const CheckReport& check) {
  std::vector<std::string> words;
  if (check.decisive() && check.expected) words.emplace_back("expected");
  if (!check.decisive())
    words.emplace_back(check.tolerated == check.violations ? "tolerated" : "not required");
  if (check.change) words.emplace_back(name_of(*check.change));
  return words.empty() ? "" : " (" + joined(words, ", ") + ")";
}

// Those that decide get their story; so does the first of a run in which none does.
std::string violations_text(const RunReport& run, const std::filesystem::path& folder,
                            const Painter& painter) {
  std::string text;
  bool told = std::ranges::any_of(run.checks, &CheckReport::decisive);
  for (const CheckReport& check : run.checks) {
    if (!check.witness) continue;
    if (check.decisive() || !told) text += witnesses_text(run.recipe, check, folder, painter) + "\n";
    told = true;
  }
  return text;
}

std::vector<Cell> result_row(const RunReport& run) {
  std::vector<std::string> violated;
  for (const CheckReport& check : run.checks) {
    if (check.result == Result::violated) violated.push_back(check.name + tolerance(check));
  }
  std::vector<Cell> row = {{run.recipe}, headline(run.verdict)};
  if (run.verdict == Verdict::pass) row.back().text = "pass";
  for (const std::int64_t count : {run.trials, run.tally.calls(Outcome::ok), run.tally.calls(Outcome::fail),
                                   run.tally.calls(Outcome::info), run.faults_injected()}) {
    row.push_back({std::to_string(count), Color::plain, true});
  }
  row.push_back({violated.empty() ? "none" : joined(violated, ", ")});
  return row;
}

std::string load_text(const RunReport& run, const Painter& painter) {
  const auto [tables, facts] = load_tables(run);
  std::string text;
  for (const auto& table : tables) {
    Rows rows;
    for (const LoadTables::Row& row : table) {
      const Color color = rows.empty() ? Color::dim : Color::plain;
      std::vector<Cell>& cells = rows.emplace_back();
      for (const std::string& cell : row) cells.push_back({cell, color, !cells.empty()});
      // Only cells before the last are aligned.
      cells.emplace_back();
    }
    text += in_columns(rows, 2, painter);
  }
  Rows rows;
  for (const auto& [name, fact] : facts) rows.push_back({{name, Color::dim}, {fact}});
  text += in_columns(rows, 2, painter);
  return text.empty() ? "" : painter.line(run.recipe + "  load", Color::bold) + text + "\n";
}

std::vector<std::string> commonest_errors(const RunReport& run) {
  constexpr std::size_t most_errors_shown = 4;
  constexpr std::size_t longest_error_shown = 120;
  std::vector<std::pair<std::string, std::int64_t>> errors(run.tally.errors.begin(), run.tally.errors.end());
  std::ranges::stable_sort(errors, std::greater(), &decltype(errors)::value_type::second);
  std::vector<std::string> shown;
  for (const auto& [error, count] : errors | std::views::take(most_errors_shown))
    shown.push_back(fmt::format("{} ({})", shortened(error, longest_error_shown), count));
  if (errors.size() > shown.size())
    shown.push_back(fmt::format("{} more in the report", errors.size() - shown.size()));

  return shown;
}

std::string table_text(std::span<const RunReport> runs, const Painter& painter) {
  Rows rows = {{{"recipe", Color::dim}, {"verdict", Color::dim}}};
  for (const char* heading : {"trials", "ok", "fail", "unknown", "faults"})
    rows.front().push_back({heading, Color::dim, true});
  rows.front().push_back({"violated", Color::dim});

  std::map<std::string, std::int64_t> faults;
  std::vector<std::string> required;
  std::string remarks;
  for (const RunReport& run : runs) {
    rows.push_back(result_row(run));
    for (const auto& [name, count] : run.faults) faults[name] += count;
    for (const CheckReport& check : run.checks) {
      const bool counts = check.required && check.result != Result::skipped;
      if (counts) add_once(required, check.name);
    }
    const auto remark = [&](const std::string& text, Color color) {
      remarks += painter.line(run.recipe + ": " + text, color, 2);
    };
    for (const std::string& reason : run.reasons) remark(reason, Color::yellow);
    for (const CheckReport& check : run.checks) {
      if (check.change == Change::fixed) remark(check.name + " is fixed", Color::green);
    }
    for (const GateReport& gate : run.gates) {
      if (gate.result == Result::held) remark("gate " + gate.name + " holds: " + gate.summary, Color::dim);
    }
    for (const std::string& note : run.notes) remark(note, Color::plain);
    if (!run.tally.counts.empty()) remark(counts_text(run), Color::plain);
    if (!run.tally.errors.empty()) remark("errors: " + joined(commonest_errors(run), "; "), Color::dim);
    if (!run.not_tested.empty()) remark("not tested: " + joined(run.not_tested, "; "), Color::plain);
  }
  std::vector<std::string> injected;
  for (const auto& [name, count] : faults) injected.push_back(fmt::format("{} {}", name, count));

  const RunReport& first = runs.front();
  const std::string setting = first.mode == "jepsen"
                                  ? "a Jepsen history"
                                  : fmt::format("{}, {}, seed {}", first.mode, first.server, first.seed);
  std::string text = painter(first.scenario, Color::bold) + painter.line("  (" + setting + ")");
  text += in_columns(rows, 2, painter);
  if (!required.empty()) text += painter.line("Required: " + joined(required, ", "), Color::dim, 2);
  if (!injected.empty()) text += painter.line("Faults injected: " + joined(injected, ", "), Color::dim, 2);
  return text + remarks + "\n";
}

// A pass that shows violations would otherwise read as a contradiction.
std::string legend(const std::vector<RunReport>& runs, const Painter& painter) {
  if (overall_verdict(runs) != Verdict::pass) return "";
  bool tolerated = false;
  bool unrequired = false;
  for (const RunReport& run : runs) {
    for (const CheckReport& check : run.checks) {
      if (check.result != Result::violated || check.decisive()) continue;
      (check.tolerated == check.violations ? tolerated : unrequired) = true;
    }
  }
  const auto line = [&](bool applies, std::string_view text) {
    return applies ? painter.line(text, Color::dim) : "";
  };
  return line(tolerated,
              "tolerated: a fault in the scenario's [tolerate], or a stall of the machine, explains it. Any "
              "fault may explain a refusal.") +
         line(unrequired, "not required: the check decides nothing unless `require` or --require names it.");
}

// It names every violated check, so that nobody reads a pass as "two holders never happened".
std::string verdict_line(const std::vector<RunReport>& runs, const Painter& painter) {
  std::set<std::string> violated;
  for (const RunReport& run : runs) {
    for (const CheckReport& check : run.checks) {
      if (check.result == Result::violated) violated.insert(check.name + tolerance(check));
    }
  }
  const Cell word = headline(overall_verdict(runs));
  return painter(word.text, word.color) +
         painter(fmt::format("  {}. Violated: {}.", verdicts_text(runs),
                             violated.empty() ? "none" : joined({violated.begin(), violated.end()}, ", "))) +
         (std::ranges::any_of(runs, &RunReport::interrupted) ? painter(" Interrupted.", Color::yellow) : "") +
         "\n";
}

}  // namespace

Cell headline(Verdict verdict) {
  constexpr auto words = name_list("PASS", "FAIL", "INCONCLUSIVE", "skipped");
  constexpr std::array colors = {Color::green, Color::red, Color::yellow, Color::yellow};
  return {std::string(words.at(number(verdict))), colors.at(number(verdict))};
}

std::string terminal_report(const std::vector<RunReport>& runs, const std::filesystem::path& folder,
                            const Painter& painter) {
  std::string text;
  for (auto first = runs.begin(); first != runs.end();) {
    const auto last = std::find_if(first, runs.end(), [&](const RunReport& run) {
      return std::tie(run.scenario, run.server, run.mode) !=
             std::tie(first->scenario, first->server, first->mode);
    });
    for (auto run = first; run != last; ++run)
      text += violations_text(*run, folder, painter) + load_text(*run, painter);
    text += table_text({first, last}, painter);
    first = last;
  }
  return text + legend(runs, painter) + verdict_line(runs, painter);
}

}  // namespace lockstep::report
