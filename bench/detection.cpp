// How many trials and commands the search needs to catch each broken recipe of the catalogue, beside uniform
// random search, and with each of its techniques left out.

#include <cmath>
#include <iostream>

#include <boost/program_options.hpp>
#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "catalogue.hpp"
#include "run/cpu.hpp"
#include "run/player.hpp"
#include "run/search_chooser.hpp"
#include "twists.hpp"

namespace lockstep::bench {
namespace {

constexpr std::int64_t most_trials = 5000;

// What a search is measured with that the product has no switch for.
enum class Twist : std::uint8_t { none, unaimed, priorities, focus };

struct Search {
  std::string name;
  Techniques techniques;
  Twist twist = Twist::none;
};

std::vector<Search> all_searches() {
  return {{"search", {}},
          {"uniform", Techniques::none()},
          {"no-sizes", {.sizes = false}},
          {"no-tempo", {.tempo = false}},
          {"no-unison", {.unison = false}},
          {"no-rates", {.rates = false}},
          {"no-subsets", {.subsets = false}},
          {"no-deadlines", {}, Twist::unaimed},
          {"with-priorities", {}, Twist::priorities},
          {"with-focus", {}, Twist::focus}};
}

struct Cost {
  double trials = 0;
  double commands = 0;
  bool missed = false;
};

Played play(Player& player, const Plan& plan, std::int64_t trial, const Search& search) {
  SearchChooser chooser(plan, trial, search.techniques);
  if (search.twist == Twist::unaimed) {
    Unaimed unaimed(chooser);
    return player.play(trial, unaimed);
  }
  // A technique on probation gets a quarter of the trials.
  if (trial % 4 != 1) return player.play(trial, chooser);
  const std::uint64_t seed = mix(plan.seed, static_cast<std::uint64_t>(trial));
  if (search.twist == Twist::priorities) {
    Prioritised prioritised(chooser, seed);
    return player.play(trial, prioritised);
  }
  if (search.twist == Twist::focus) {
    Focused focused(chooser, seed);
    return player.play(trial, focused);
  }
  return player.play(trial, chooser);
}

// Up to the first trial by which every expected check has had a violation that nothing excuses.
Cost detect(Player& player, const Plan& plan, const Search& search) {
  std::vector<std::string> unseen = plan.expected.value();
  Cost cost;
  for (std::int64_t trial = 0; trial < most_trials && !unseen.empty(); ++trial) {
    const Played played = play(player, plan, trial, search);
    std::erase_if(unseen, [&](const std::string& check) { return played.findings_of(check)->unexcused(); });
    ++cost.trials;
    cost.commands += static_cast<double>(played.tally.commands);
  }
  cost.missed = !unseen.empty();
  return cost;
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
  std::string scenarios;
  std::vector<std::string> rows;
  std::vector<std::string> searches;
  std::uint64_t first_seed = 0;
  int seeds = 0;
  bool crowded = false;
};

// A row lists only the fault that breaks it. A user does not know which one that is, and lists them all.
void add_client_faults(Plan& plan) {
  const std::vector<FaultSpec> listed = plan.faults;
  for (const FaultKind& kind : all_faults()) {
    // An early expiry breaks sound locks too.
    if (kind.name == "ttl-expiry" || !kind.applies_to(plan.settings.rules.workload)) continue;
    if (std::ranges::find(listed, &kind, &FaultSpec::kind) == listed.end())
      plan.faults.push_back({.kind = &kind});
  }
}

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
  std::vector<Assignment> rows = broken_rows(request.scenarios, request.rows);
  if (rows.empty()) throw InputError("no run that is expected to violate a check matches");

  std::vector<std::string> names;
  std::ranges::transform(searches, std::back_inserter(names), &Search::name);
  print_heading("Median trials (commands)", names);
  const CpuPin pin(0);
  std::vector<Column> columns(searches.size());
  for (Assignment& row : rows) {
    if (request.crowded) add_client_faults(row.plan);
    Player player(row);
    Plan plan = row.plan;
    fmt::print("| {} |", row_name(plan));
    for (std::size_t index = 0; index < searches.size(); ++index) {
      Costs& costs = columns[index].emplace_back();
      for (plan.seed = request.first_seed; std::ssize(costs) < request.seeds; ++plan.seed)
        costs.push_back(detect(player, plan, searches[index]));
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
  add("help", "show this");
  add("scenarios", po::value(&request.scenarios)->default_value("catalogue"), "as for `lockstep run`");
  add("rows", po::value(&request.rows)->multitoken(), "only the rows with one of these in their name");
  add("searches", po::value(&request.searches)->multitoken(), "only these columns");
  add("first-seed", po::value(&request.first_seed)->default_value(1), "the others follow it");
  add("seeds", po::value(&request.seeds)->default_value(20), "for each row and search");
  add("crowded", po::bool_switch(&request.crowded), "add all the client faults to each row's own");
  po::variables_map given;
  const po::positional_options_description no_positionals;
  po::store(po::command_line_parser(count, words).options(options).positional(no_positionals).run(), given);
  po::notify(given);
  if (given.contains("help")) {
    std::cout << options;
  } else {
    lockstep::bench::measure(request);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
