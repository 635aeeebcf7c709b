#include <cassert>

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "compare/compare.hpp"

namespace lockstep::compare {
namespace {

struct Column {
  std::string name;
  std::vector<FaultSpec> faults;
};

// Some bugs take two faults, so a recipe must also survive them together, as in a plain run.
std::vector<Column> columns_of(const std::vector<FaultSpec>& faults) {
  std::vector<Column> columns = {{std::string(faultless_column), {}}};
  std::map<std::string_view, int> selectors;
  for (const FaultSpec& spec : faults) {
    const int selector = ++selectors[spec.kind->name];
    columns.push_back(
        {std::string(spec.kind->name) + (selector > 1 ? fmt::format(" #{}", selector) : ""), {spec}});
  }
  if (faults.size() > 1) columns.push_back({"together", faults});
  return columns;
}

std::string load_in_words(const Settings& settings) {
  std::vector<std::string> parts = {counted(settings.clients, "client"),
                                    counted(std::ssize(settings.rules.keys), "key")};
  if (const auto describe = settings.workload->under_load.describe) parts.push_back(describe(settings.rules));
  if (settings.hold) parts.push_back("hold " + show_duration(*settings.hold));
  if (settings.think) parts.push_back("think " + show_duration(*settings.think));
  if (settings.rate.size() == 1)
    parts.push_back(fmt::format("open loop at {}/s", settings.rate.front().iterations_per_s));
  if (settings.rate.size() > 1) parts.push_back("open loop in " + counted(std::ssize(settings.rate), "step"));
  parts.push_back(show_duration(settings.duration) + " a run");
  if (settings.min_iterations > 0)
    parts.push_back("at least " + counted(settings.min_iterations, "iteration"));
  return joined(parts, ", ");
}

bool stands_at(const Settings& settings, const std::string& varied, std::int64_t point) {
  if (varied == "rate")
    return settings.rate.size() == 1 && settings.rate.front().iterations_per_s == static_cast<double>(point);
  return point == (varied == "clients" ? settings.clients : std::ssize(settings.rules.keys));
}

class Planner {
 public:
  Planner(const Compared& compared, const SpecMaker& make_specs)
      : compared_(compared), make_specs_(make_specs) {}

  ComparePlan plan() && {
    Comparison& blank = plan_.blank;
    blank = {.scenario = compared_.live.name(),
             .repeats = compared_.repeats,
             .varied = compared_.varied,
             .points = compared_.points};
    for (const RecipeSource& recipe : recipes_)
      blank.contenders.push_back(
          {.recipe = recipe.name, .curve = std::vector<Measurements>(blank.points.size())});

    const std::vector<Column> columns = columns_of(compared_.live.faults());
    for (const Column& column : columns) add_column(column, &column == &columns.back());
    if (columns.size() == 1)
      blank.notes.emplace_back(
          "No fault is listed, so \"safe\" means under contention alone; try --faults all.");
    add_load();
    level_terms();
    return std::move(plan_);
  }

 private:
  [[nodiscard]] std::string name_for(const std::string& part) const {
    return plan_.blank.scenario + ", " + part;
  }

  void open_column(const std::string& name) {
    plan_.blank.columns.push_back(name);
    for (Contender& contender : plan_.blank.contenders)
      contender.survival.push_back({.reason = "it was not run", .live = true});
  }

  void add_column(const Column& column, bool whole_scenario) {
    const std::size_t index = plan_.blank.columns.size();
    open_column(column.name);
    const bool simulable =
        compared_.sim && std::ranges::none_of(column.faults, &FaultKind::live_only, &FaultSpec::kind);
    const scenario::Scenario live = compared_.live.narrowed(name_for(column.name), column.faults);
    std::vector<RunSpec> specs = make_specs_(
        simulable ? compared_.sim->narrowed(name_for(column.name), column.faults).or_else(live) : live);
    for (std::size_t contender = 0; contender < recipes_.size(); ++contender) {
      RunSpec& spec = specs.at(contender);
      Survival& survival = plan_.blank.contenders[contender].survival.back();
      survival.live = spec.plan.settings.mode == Mode::live;
      if (!column.faults.empty() && spec.plan.faults.empty()) {
        survival.reason = "the fault cannot be injected with this recipe on this server";
        continue;
      }
      // Where the length of a run in live is left to us, it goes on until it can show something.
      if (Settings& settings = spec.plan.settings; settings.open_ended && settings.min_iterations == 0)
        settings.min_iterations = fewest_calls;
      // They speak of the whole scenario. There, an expected violation that goes unfound leaves it unproven.
      if (!whole_scenario) {
        spec.regressions.clear();
        spec.plan.expected.reset();
      }
      plan_.entries.push_back({std::move(spec), contender, index});
    }
  }

  void add_load() {
    open_column(std::string(load_column));
    const std::vector<RunSpec> headline = make_specs_(compared_.load);
    const Settings& settings = headline.front().plan.settings;
    Comparison& blank = plan_.blank;
    blank.server = headline.front().server.text();
    blank.load = load_in_words(settings);
    blank.unit = settings.workload->under_load.refusals_count ? "decisions/s" : "successes/s";

    // A point that the table's runs stand at is not measured twice.
    const auto at_point = [&](std::int64_t point) {
      return std::ranges::all_of(
          headline, [&](const RunSpec& each) { return stands_at(each.plan.settings, blank.varied, point); });
    };
    std::optional<std::size_t> shared;
    for (std::size_t point = 0; point < blank.points.size(); ++point) {
      if (at_point(blank.points[point])) shared = point;
    }
    add_rounds(headline, "load", true, shared);
    for (std::size_t point = 0; point < blank.points.size(); ++point) {
      if (point == shared) continue;
      add_rounds(make_specs_(compared_.curve.at(point)),
                 fmt::format("{} {}", blank.varied, blank.points[point]), false, point);
    }
  }

  void add_rounds(const std::vector<RunSpec>& specs, const std::string& name, bool headline,
                  std::optional<std::size_t> point) {
    assert(specs.size() == recipes_.size());
    constexpr std::uint64_t seeds = std::uint64_t{1} << 53U;
    for (int round = 0; round < compared_.repeats; ++round) {
      for (std::size_t place = 0; place < specs.size(); ++place) {
        const std::size_t contender = round % 2 == 0 ? place : specs.size() - 1 - place;
        ComparisonRun entry{specs[contender], contender, std::nullopt, headline, point};
        Plan& plan = entry.spec.plan;
        plan.scenario = name_for(fmt::format("{}, round {}", name, round + 1));
        plan.seed = (plan.seed + static_cast<std::uint64_t>(round)) % seeds;
        plan_.entries.push_back(std::move(entry));
      }
    }
  }

  // All are judged alike: an expected violation is as unsafe as any, and its check is required of all.
  void level_terms() {
    std::vector<std::string>& required = plan_.blank.required;
    for (const ComparisonRun& entry : plan_.entries) {
      for (const std::string& check : entry.spec.plan.policy.required) add_once(required, check);
    }
    for (ComparisonRun& entry : plan_.entries) {
      Plan& plan = entry.spec.plan;
      plan.policy.required = required;
      if (!entry.column) plan.expected.reset();
      plan.thresholds.clear();
      for (Regression& regression : entry.spec.regressions) regression.plan.policy = plan.policy;
    }
  }

  const Compared& compared_;
  const SpecMaker& make_specs_;
  const std::vector<RecipeSource>& recipes_ = compared_.live.recipes();
  ComparePlan plan_;
};

}  // namespace

ComparePlan plan_comparison(const Compared& compared, const SpecMaker& make_specs) {
  return Planner(compared, make_specs).plan();
}

}  // namespace lockstep::compare
