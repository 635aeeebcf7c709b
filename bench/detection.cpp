// How many trials and commands the search needs to catch each broken recipe, and each mutant that is hard to
// catch, under its starter: beside uniform random search, and with each of its techniques left out.
//
// The recipes are those that need no fault of a server. Each is searched under seeds 1 to 20, up to the first
// trial that fails the run, or for 2,000. A median of 20 runs is uncertain by about a third. Uniform search
// draws the same settings, times and fault lengths, but has all faults in every trial. It is far behind where
// a bug shows only without faults, and a little ahead where a bug needs a fault at one point.
//
// On the broken recipes, either technique alone does as well as both. Hard mutants tell them apart, and there
// each one is needed: `--mutants --seeds 8 --rows set-nx reentrant fenced semaphore stock/lua flash-sale
// limiter queue atomic`. The search does not vary a trial's size, pace or fault rate, nor let clients think
// in unison or schedule them by priorities (PCT), because none of these found the bugs sooner.

#include <cmath>
#include <iostream>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "options.hpp"
#include "os/cpu.hpp"
#include "search/search_chooser.hpp"
#include "search/trial_runner.hpp"
#include "starters.hpp"
#include "trial/totals.hpp"

namespace lockstep::bench {
namespace {

struct Search {
  std::string name;
  search::Techniques techniques;
};

std::vector<Search> all_searches() {
  return {{"search", {}},
          {"uniform", search::Techniques::none()},
          {"no-faultless", {.faultless = false}},
          {"no-one-fault", {.one_fault = false}}};
}

struct Cost {
  double trials = 0;
  double commands = 0;
  bool missed = false;
};

// Up to the first trial that fails the run.
Cost detect(search::TrialRunner& runner, const Plan& plan, const search::Techniques& techniques,
            std::int64_t most_trials) {
  Totals totals(plan);
  for (std::int64_t trial = 0; trial < most_trials && !totals.failed(); ++trial) {
    search::SearchChooser chooser(plan, trial, techniques);
    totals.add(std::make_shared<const TrialResult>(runner.run(trial, chooser)));
  }
  return {static_cast<double>(totals.evidence.trials), static_cast<double>(totals.evidence.tally.commands),
          !totals.failed()};
}

// Most mutants fail within a few trials of any search, and tell none from another.
std::optional<RunSpec> if_hard_to_catch(const RunSpec& mutant) try {
  constexpr int few_trials = 5;
  constexpr int many_trials = 200;
  RunSpec fitted = fitted_for_sim(mutant);
  search::TrialRunner runner(fitted);
  const Cost ours = detect(runner, fitted.plan, {}, many_trials);
  const Cost uniform = detect(runner, fitted.plan, search::Techniques::none(), many_trials);
  if ((ours.missed && uniform.missed) || std::max(ours.trials, uniform.trials) <= few_trials)
    return std::nullopt;
  return fitted;
} catch (const InputError&) {
  return std::nullopt;
}

std::vector<RunSpec> rows_named(const std::vector<std::string>& parts, bool mutants) {
  std::vector<RunSpec> rows;
  if (!mutants) {
    for (const RunSpec& broken : under_starters(broken_recipes(), parts))
      rows.push_back(fitted_for_sim(broken));
    return rows;
  }
  for (const RunSpec& sound : under_starters(sound_recipes(), parts)) {
    for (const Mutant& mutant : mutants_of(sound.files.text)) {
      if (auto row = if_hard_to_catch(with_mutant(sound, mutant))) rows.push_back(std::move(*row));
    }
  }
  return rows;
}

using Costs = std::vector<Cost>;    // by seed
using Column = std::vector<Costs>;  // of one search, by row
using Measure = double Cost::*;

double median_of(const Costs& costs, Measure measure) {
  std::vector<double> values;
  for (const Cost& cost : costs) values.push_back(cost.*measure);
  return median(values);
}

std::vector<double> medians_of(const Column& column, Measure measure) {
  std::vector<double> medians;
  for (const Costs& costs : column) medians.push_back(median_of(costs, measure));
  return medians;
}

double sum_of(const Column& column, const std::function<double(const Cost&)>& value) {
  double sum = 0;
  for (const Costs& costs : column) {
    for (const Cost& cost : costs) sum += value(cost);
  }
  return sum;
}

void print_heading(const std::string& first, const std::vector<std::string>& others) {
  fmt::print("\n| {} | {} |\n|---|", first, joined(others, " | "));
  for (std::size_t column = 0; column < others.size(); ++column) fmt::print("--:|");
  fmt::print("\n");
}

void print_summary(const std::vector<Search>& searches, const std::vector<Column>& columns) {
  print_heading("Search", {"Trials: median row", "worst row", "worst run", "mean", "Commands: median row",
                           "worst row", "mean", "geometric mean", "a trial", "Runs missed"});
  for (std::size_t index = 0; index < searches.size(); ++index) {
    const Column& column = columns[index];
    const std::vector<double> trials = medians_of(column, &Cost::trials);
    const std::vector<double> commands = medians_of(column, &Cost::commands);
    double worst_run = 0;
    for (const Costs& costs : column)
      worst_run = std::max(worst_run, std::ranges::max(costs, {}, &Cost::trials).trials);
    const auto runs = static_cast<double>(column.size() * column.front().size());
    const double all_trials = sum_of(column, &Cost::trials);
    const double all_commands = sum_of(column, &Cost::commands);
    const double logs = sum_of(column, [](const Cost& cost) { return std::log(cost.commands); });
    fmt::print("| {} | {:g} | {:g} | {:g} | {:.1f} | {:.0f} | {:.0f} | {:.0f} | {:.0f} | {:.0f} | {:g} |\n",
               searches[index].name, median(trials), std::ranges::max(trials), worst_run, all_trials / runs,
               median(commands), std::ranges::max(commands), all_commands / runs, std::exp(logs / runs),
               all_commands / all_trials, sum_of(column, &Cost::missed));
  }
}

struct Request {
  std::vector<std::string> rows;
  std::vector<std::string> searches;
  std::uint64_t first_seed = 0;
  int seeds = 0;
  bool mutants = false;
};

std::vector<Search> searches_named(const std::vector<std::string>& wanted) {
  std::vector<Search> all = all_searches();
  if (wanted.empty()) return all;
  std::vector<std::string> names;
  std::ranges::transform(all, std::back_inserter(names), &Search::name);
  std::vector<Search> searches;
  for (const std::string& name : wanted) {
    if (!contains(names, name)) throw InputError("unknown search " + name + suggestion(name, names));
    searches.push_back(*std::ranges::find(all, name, &Search::name));
  }
  return searches;
}

void measure(const Request& request) {
  if (request.seeds < 1) throw InputError("--seeds must be at least 1");
  const std::vector<Search> searches = searches_named(request.searches);
  std::vector<RunSpec> rows = rows_named(request.rows, request.mutants);
  if (rows.empty()) throw InputError("no recipe matches");

  std::vector<std::string> names;
  std::ranges::transform(searches, std::back_inserter(names), &Search::name);
  print_heading("Median trials (commands)", names);
  const CpuPin pin(0);
  std::vector<Column> columns(searches.size());
  for (RunSpec& row : rows) {
    search::TrialRunner runner(row);
    Plan plan = row.plan;
    fmt::print("| {} |", plan.recipe);
    for (std::size_t index = 0; index < searches.size(); ++index) {
      Costs& costs = columns[index].emplace_back();
      for (plan.seed = request.first_seed; std::ssize(costs) < request.seeds; ++plan.seed)
        costs.push_back(detect(runner, plan, searches[index].techniques, plan.trials));
      fmt::print(" {:g} ({:.0f}) |", median_of(costs, &Cost::trials), median_of(costs, &Cost::commands));
    }
    std::cout << '\n' << std::flush;
  }
  print_summary(searches, columns);
}

}  // namespace
}  // namespace lockstep::bench

int main(int count, char** words) try {
  namespace po = boost::program_options;
  lockstep::bench::Request request;
  po::options_description options("Options");
  auto add = options.add_options();
  add("rows", po::value(&request.rows)->multitoken(), "only the rows with one of these in their name");
  add("searches", po::value(&request.searches)->multitoken(), "only these columns");
  add("first-seed", po::value(&request.first_seed)->default_value(1), "the others follow it");
  add("seeds", po::value(&request.seeds)->default_value(20), "for each row and search");
  add("mutants", po::bool_switch(&request.mutants),
      "the mutants that are hard to catch, in place of the broken recipes");
  if (lockstep::bench::read_options(count, words, options)) lockstep::bench::measure(request);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
