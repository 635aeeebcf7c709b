#include <cmath>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "compare/forms.hpp"

namespace lockstep::compare {
namespace {

using report::Cell;
using report::Color;

// Every check that is violated anywhere, each of which gets a letter.
class Letters {
 public:
  explicit Letters(const Comparison& comparison) {
    for (const Contender& contender : comparison.contenders) {
      for (const Survival& survival : contender.survival) {
        checks_.insert(survival.broken.begin(), survival.broken.end());
        checks_.insert(survival.tolerated.begin(), survival.tolerated.end());
      }
    }
  }

  [[nodiscard]] std::string of(const std::vector<std::string>& checks, char first) const {
    constexpr int alphabet = 26;
    std::string letters;
    for (const std::string& check : checks)
      letters += static_cast<char>(first + (std::distance(checks_.begin(), checks_.find(check)) % alphabet));
    std::ranges::sort(letters);
    return letters;
  }

  [[nodiscard]] std::vector<std::string> explained() const {
    std::vector<std::string> entries;
    for (const std::string& check : checks_) entries.push_back(of({check}, 'A') + " " + check);
    return entries;
  }

 private:
  std::set<std::string> checks_;
};

Cell mark_of(const Survival& survival, const Letters& letters) {
  const std::array<Cell, 5> signs = {
      {{"✓", Color::green}, {"", Color::yellow}, {"✗", Color::red}, {"?", Color::yellow}, {"-", Color::dim}}};
  Cell cell = signs.at(number(survival.outcome));
  cell.text += letters.of(survival.broken, 'A') + letters.of(survival.tolerated, 'a');
  return cell;
}

Cell standing_of(const Contender& contender, const Comparison& comparison) {
  if (contender.safety == Safety::unsafe) return {"UNSAFE", Color::red};
  if (contender.safety == Safety::unproven) return {"unproven", Color::yellow};
  if (!contender.place) return {"safe"};
  const bool shared = std::ranges::count(comparison.contenders, contender.place, &Contender::place) > 1;
  return {fmt::format("{}{}", *contender.place, shared ? " (tie)" : ""),
          *contender.place == 1 ? Color::green : Color::plain};
}

// To three digits, or whole.
std::string rounded(double value) {
  return value >= 99.95 ? fmt::format("{:.0f}", value) : fmt::format("{:#.3g}", value);
}

void add_figures(const Measurements& measured, const std::vector<Measure>& best, std::vector<Cell>& row) {
  for (const Measure measure : measures) {
    const auto found = measured.find(measure);
    if (found == measured.end()) {
      row.push_back({"-", Color::dim, true});
      continue;
    }
    const Samples& samples = found->second;
    const double median = samples.median();
    std::string text = (contains(best, measure) ? "*" : "") + rounded(median);
    if (samples.values.size() > 1 && median > 0) {
      const double furthest = std::max(samples.most() - median, median - samples.least());
      text += fmt::format(" ±{:.0f}%", std::ceil(100 * furthest / median));
    }
    row.push_back({text, contains(best, measure) ? Color::bold : Color::plain, true});
  }
}

void add_figure_headings(const Comparison& comparison, std::vector<std::string>& headings) {
  headings.insert(headings.end(), {comparison.unit, "p99 ms", "fairness", "commands", "CPU us"});
}

bool all_live(const Contender& contender) { return std::ranges::all_of(contender.survival, &Survival::live); }

}  // namespace

ComparisonTable survival_table(const Comparison& comparison) {
  ComparisonTable table{.headings = {"recipe", "place"}};
  for (std::size_t column = 0; column < comparison.columns.size(); ++column) {
    const bool live = std::ranges::all_of(
        comparison.contenders, [&](const Contender& each) { return each.survival.at(column).live; });
    table.headings.push_back(comparison.columns[column] + (live ? " (live)" : ""));
  }
  add_figure_headings(comparison, table.headings);

  const Letters letters(comparison);
  for (const Contender& contender : comparison.contenders) {
    auto& row = table.rows.emplace_back();
    row = {{contender.recipe + (all_live(contender) ? " (live)" : "")}, standing_of(contender, comparison)};
    for (const Survival& survival : contender.survival) row.push_back(mark_of(survival, letters));
    add_figures(contender.measured, contender.best, row);
  }
  return table;
}

ComparisonTable curve_table(const Comparison& comparison) {
  ComparisonTable table{.headings = {"recipe", comparison.varied}};
  add_figure_headings(comparison, table.headings);
  for (const Contender& contender : comparison.contenders) {
    const std::string warning =
        contender.safety == Safety::safe ? "" : fmt::format(" ({})", name_of(contender.safety));
    for (std::size_t point = 0; point < comparison.points.size(); ++point) {
      auto& row = table.rows.emplace_back();
      row = {{contender.recipe + warning}, {std::to_string(comparison.points[point]), Color::plain, true}};
      add_figures(contender.curve.at(point), {}, row);
    }
  }
  return table;
}

std::string setting_of(const Comparison& comparison) {
  return fmt::format("{}; {}; {}", comparison.server, comparison.load, counted(comparison.repeats, "repeat"));
}

std::vector<std::string> legend_of(const Comparison& comparison) {
  std::vector<std::string> lines = {
      "✓ every check held; ✗ a required check broke; ? not shown; - nothing to show. From sim, unless marked "
      "live."};
  if (const auto letters = Letters(comparison).explained(); !letters.empty())
    lines.push_back("Violated: " + joined(letters, ", ") + ". A small letter: tolerated, or not required.");
  lines.push_back("Required: " + joined(comparison.required, ", ") + ".");
  lines.emplace_back(
      "Figures: the median ± the furthest repeat. * No safe recipe beats it by more than the noise.");
  lines.push_back("Commands and the server's CPU time are for each of the " +
                  comparison.unit.substr(0, comparison.unit.find('/')) + ".");
  return lines;
}

}  // namespace lockstep::compare
