// The figures of a comparison, as tables.
#include "compare/tables.hpp"

#include <cmath>
#include <span>

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"

namespace lockstep::compare {
namespace {

using report::Cell;
using report::Color;

constexpr std::array measures_by_rate = {Measure::achieved_rate, Measure::p50, Measure::p99,
                                         Measure::throughput};

// To three digits, or whole.
std::string rounded(double value) {
  return value >= 99.95 ? fmt::format("{:.0f}", value) : fmt::format("{:#.3g}", value);
}

Cell figure_cell(const Measurements& measured, Measure measure, bool best) {
  const auto found = measured.figures.find(measure);
  if (found == measured.figures.end()) return {"-", Color::dim, true};
  const Samples& samples = found->second;
  const double median = samples.median();
  std::string text = (best ? "*" : "") + rounded(median);
  if (samples.values.size() > 1 && median > 0) {
    const double furthest = std::max(samples.most() - median, median - samples.least());
    text += fmt::format(" ±{:.0f}%", std::ceil(100 * furthest / median));
  }
  return {text, best ? Color::bold : Color::plain, true};
}

Cell rate_cell(const Measurements& measured) {
  if (measured.rounds() == 0) return {"-", Color::dim, true};
  if (measured.missed_rounds == 0) return {"kept", Color::plain, true};
  return {fmt::format("missed in {} of {}", measured.missed_rounds, measured.rounds()),
          measured.missed_rate() ? Color::yellow : Color::plain, true};
}

// The columns of figures. An open loop has one more, for whether its rate was kept.
struct FigureColumns {
  void add_headings(const Comparison& comparison, std::vector<std::string>& headings) const {
    const std::array<std::string, 7> all = {comparison.unit, "p99 ms", "fairness",  "commands",
                                            "CPU us",        "p50 ms", "achieved/s"};
    for (const Measure measure : shown) headings.push_back(all.at(number(measure)));
    if (open_loop) headings.emplace_back("rate");
  }

  void add_cells(const Measurements& measured, const std::vector<Measure>& best,
                 std::vector<Cell>& row) const {
    for (const Measure measure : shown)
      row.push_back(figure_cell(measured, measure, contains(best, measure)));
    if (open_loop) row.push_back(rate_cell(measured));
  }

  std::span<const Measure> shown = measures;
  bool open_loop = false;
};

bool has_open_loop(const Comparison& comparison) {
  return std::ranges::any_of(comparison.contenders, [](const Contender& contender) {
    return contender.measured.figures.contains(Measure::achieved_rate);
  });
}

}  // namespace

Cell standing_of(const Contender& contender, const Comparison& comparison) {
  if (contender.safety == Safety::unsafe) return {"UNSAFE", Color::red};
  if (contender.safety == Safety::unproven) return {"unproven", Color::yellow};
  if (!contender.place) return {"safe"};
  if (contender.fell_behind) return {"missed rate", Color::yellow};
  const bool shared = std::ranges::count(comparison.contenders, contender.place, &Contender::place) > 1;
  return {fmt::format("{}{}", *contender.place, shared ? " (tie)" : ""),
          *contender.place == 1 ? Color::green : Color::plain};
}

ComparisonTable ranking_table(const Comparison& comparison) {
  const FigureColumns columns{.open_loop = has_open_loop(comparison)};
  ComparisonTable table{.headings = {"recipe", "place"}};
  columns.add_headings(comparison, table.headings);
  for (const Contender& contender : comparison.contenders) {
    table.rows.push_back({{contender.recipe}, standing_of(contender, comparison)});
    columns.add_cells(contender.measured, contender.best, table.rows.back());
  }
  return table;
}

ComparisonTable curve_table(const Comparison& comparison) {
  const bool by_rate = comparison.varied == "rate";
  FigureColumns columns{.open_loop = by_rate || has_open_loop(comparison)};
  if (by_rate) columns.shown = measures_by_rate;
  ComparisonTable table{.headings = {"recipe", by_rate ? "offered/s" : comparison.varied}};
  columns.add_headings(comparison, table.headings);
  for (const Contender& contender : comparison.contenders) {
    const std::string warning =
        contender.safety == Safety::safe ? "" : fmt::format(" ({})", name_of(contender.safety));
    for (std::size_t point = 0; point < comparison.points.size(); ++point) {
      table.rows.push_back(
          {{contender.recipe + warning}, {std::to_string(comparison.points[point]), Color::plain, true}});
      columns.add_cells(contender.curve.at(point), {}, table.rows.back());
    }
  }
  return table;
}

std::string setting_of(const Comparison& comparison) {
  return fmt::format("{}; {}; {}", comparison.server, comparison.load, counted(comparison.repeats, "repeat"));
}

std::vector<std::string> figures_legend(const Comparison& comparison) {
  return {"Figures: the median ± the furthest repeat. * No safe recipe beats it by more than the noise.",
          "Commands and the server's CPU time are for each of the " +
              comparison.unit.substr(0, comparison.unit.find('/')) + "."};
}

std::string curve_title(const Comparison& comparison) {
  return comparison.varied == "rate" ? "Latency against load, in iterations a second"
                                     : "By the number of " + comparison.varied;
}

}  // namespace lockstep::compare
