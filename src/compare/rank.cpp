#include <cassert>
#include <numeric>
#include <span>

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "compare/comparison.hpp"

namespace lockstep::compare {
namespace {

constexpr double significance = 0.01;
constexpr double least_difference = 0.05;

// The share of the orders of n and m samples in which at most `upsets` pairs have one of the m first. The
// orders by upsets are the coefficients of the Gaussian binomial, which fit 64 bits up to `most_repeats`.
double chance_of_so_few(std::size_t upsets, std::size_t n, std::size_t m) {
  assert(upsets <= n * m);
  std::vector<std::int64_t> orders((n * m) + 1);
  orders.front() = 1;
  for (std::size_t step = 1; step <= n; ++step) {
    for (std::size_t count = orders.size(); count-- > m + step;) orders[count] -= orders[count - m - step];
    for (std::size_t count = step; count < orders.size(); ++count) orders[count] += orders[count - step];
  }
  const auto sum = [](std::span<const std::int64_t> part) {
    return std::accumulate(part.begin(), part.end(), 0.0);
  };
  return sum(std::span(orders).first(upsets + 1)) / sum(orders);
}

Safety safety_of(const Contender& contender) {
  using enum Survival::Outcome;
  const auto any = [&](Survival::Outcome outcome) {
    return std::ranges::count(contender.survival, outcome, &Survival::outcome) > 0;
  };
  if (any(broken)) return Safety::unsafe;
  return any(unshown) || !(any(held) || any(tolerated)) ? Safety::unproven : Safety::safe;
}

bool competes(const Contender& contender, Measure measure) {
  const auto speed = contender.measured.find(Measure::throughput);
  const bool served = speed != contender.measured.end() && speed->second.median() > 0;
  return contender.safety == Safety::safe && served && contender.measured.contains(measure);
}

void award_places(std::vector<Contender>& contenders) {
  for (Contender& contender : contenders) {
    for (const Measure measure : measures) {
      if (!competes(contender, measure)) continue;
      const auto betters = std::ranges::count_if(contenders, [&](const Contender& rival) {
        return competes(rival, measure) &&
               beats(rival.measured.at(measure), contender.measured.at(measure), measure);
      });
      if (betters == 0) contender.best.push_back(measure);
      if (measure == Measure::throughput) contender.place = static_cast<int>(betters) + 1;
    }
  }
}

template <typename Test>
std::vector<std::string> recipes_where(const Comparison& comparison, const Test& test) {
  std::vector<std::string> names;
  for (const Contender& contender : comparison.contenders) {
    if (test(contender)) names.push_back(contender.recipe);
  }
  return names;
}

std::vector<std::string> sentences_on_winners(const Comparison& comparison) {
  const auto placed = recipes_where(comparison, [](const Contender& each) { return each.place.has_value(); });
  if (comparison.interrupted) return {"Interrupted, so no recipe is ranked."};
  if (placed.empty()) return {"No recipe wins: none was both shown to be safe and measured."};
  if (placed.size() == 1)
    return {placed.front() + " wins, as the only recipe that was both shown to be safe and measured."};
  std::vector<std::string> sentences;
  for (const Measure measure : {Measure::throughput, Measure::p99, Measure::fairness}) {
    const auto best =
        recipes_where(comparison, [&](const Contender& each) { return contains(each.best, measure); });
    if (best.empty()) continue;
    sentences.push_back(fmt::format("{} of the safe recipes: {}{}.",
                                    name_list("Fastest", "Lowest p99", "Fairest").at(number(measure)),
                                    best.size() > 1 ? "a tie between " : "", listed(best)));
  }
  if (comparison.repeats < fewest_telling_repeats) {
    sentences.push_back(fmt::format("With {} no difference can be told from noise; that takes {} or more.",
                                    counted(comparison.repeats, "repeat"), fewest_telling_repeats));
  }
  return sentences;
}

std::string sentence_on_loser(const Comparison& comparison, const Contender& contender) {
  const bool unsafe = contender.safety == Safety::unsafe;
  std::vector<std::string> columns;
  std::vector<std::string> causes;
  for (std::size_t index = 0; index < contender.survival.size(); ++index) {
    const Survival& survival = contender.survival[index];
    if (survival.outcome != (unsafe ? Survival::Outcome::broken : Survival::Outcome::unshown)) continue;
    columns.push_back(comparison.columns.at(index));
    for (const std::string& cause : unsafe ? survival.broken : std::vector{survival.reason})
      add_once(causes, cause);
  }
  if (unsafe)
    return fmt::format("{} is unsafe: it breaks {} ({}).", contender.recipe, listed(causes),
                       joined(columns, ", "));
  return fmt::format("{} is unproven ({}): {}.", contender.recipe, joined(columns, ", "),
                     joined(causes, "; "));
}

// The calls for which a caller waits; of those that a run has, the slowest counts.
std::optional<Duration> tail_of(const RunReport& run, const Schema& schema) {
  std::optional<Duration> tail;
  for (const auto& [op, percentiles] : run.latency) {
    if (schema.find_op(op).value()->success)
      tail = std::max(tail.value_or(Duration()), percentiles.at(number(Percentile::p99)));
  }
  return tail;
}

int severity(Survival::Outcome outcome) {
  using enum Survival::Outcome;
  constexpr std::array rising = {unshown, moot, held, tolerated, broken};
  return static_cast<int>(std::ranges::find(rising, outcome) - rising.begin());
}

}  // namespace

double Samples::median() const {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  return std::midpoint(sorted.at((sorted.size() - 1) / 2), sorted.at(sorted.size() / 2));
}

double Samples::least() const { return std::ranges::min(values); }
double Samples::most() const { return std::ranges::max(values); }

bool beats(const Samples& ours, const Samples& theirs, Measure measure) {
  if (std::min(std::ssize(ours.values), std::ssize(theirs.values)) < fewest_telling_repeats) return false;
  const bool more_is_better = measure == Measure::throughput || measure == Measure::fairness;
  const Samples& high = more_is_better ? ours : theirs;
  const Samples& low = more_is_better ? theirs : ours;
  if (high.median() <= low.median() * (1 + least_difference)) return false;
  // Equal figures count against the claim.
  std::size_t upsets = 0;
  for (const double value : high.values)
    upsets += static_cast<std::size_t>(
        std::ranges::count_if(low.values, [&](double other) { return other >= value; }));
  return 2 * chance_of_so_few(upsets, high.values.size(), low.values.size()) < significance;
}

Comparison rank(Comparison comparison) {
  std::vector<Contender>& contenders = comparison.contenders;
  for (Contender& contender : contenders) contender.safety = safety_of(contender);
  // The recipes may have had unequal numbers of rounds.
  if (!comparison.interrupted) award_places(contenders);
  std::ranges::stable_sort(contenders, {}, [](const Contender& contender) {
    return std::tuple(contender.safety, !contender.place, contender.place);
  });

  if (!contenders.empty() && contenders.front().place) comparison.verdict = Verdict::pass;
  if (!contenders.empty() && contenders.front().safety == Safety::unsafe) comparison.verdict = Verdict::fail;
  comparison.conclusion = sentences_on_winners(comparison);
  for (const Contender& contender : contenders) {
    if (contender.safety != Safety::safe)
      comparison.conclusion.push_back(sentence_on_loser(comparison, contender));
  }
  return comparison;
}

Survival survival_of(const RunReport& run, std::size_t index, bool must_inject) {
  Survival survival{.live = run.mode == "live", .run = index};
  for (const CheckReport& check : run.checks) {
    if (check.result == Result::violated)
      (check.decisive() ? survival.broken : survival.tolerated).push_back(check.name);
  }
  if (!survival.broken.empty()) {
    survival.outcome = Survival::Outcome::broken;
  } else if (run.verdict != Verdict::pass) {
    survival.reason = joined(run.reasons, "; ");
  } else if (must_inject && run.faults_injected() == 0) {
    survival.reason = "the fault was never injected";
  } else {
    survival.outcome = survival.tolerated.empty() ? Survival::Outcome::held : Survival::Outcome::tolerated;
  }
  return survival;
}

void add_load_survival(const RunReport& run, std::size_t index, Survival& survival) {
  Survival shown = survival_of(run, index, false);
  if (shown.outcome == Survival::Outcome::unshown) shown.outcome = Survival::Outcome::moot;
  if (!survival.run || severity(shown.outcome) > severity(survival.outcome)) survival = std::move(shown);
}

void add_samples(const RunReport& run, const Workload& workload, Measurements& measurements) {
  if (run.interrupted || run.verdict == Verdict::skipped) return;
  // A round that served nobody counts against the speed, and its quick refusals are no latency worth
  // reporting.
  const bool served = run.tally.successes > 0;
  const auto throughput =
      workload.under_load.refusals_count ? run.load.calls_per_s : run.load.successes_per_s;
  measurements[Measure::throughput].values.push_back(served ? throughput.value_or(0) : 0);
  if (!served) return;
  if (const auto tail = tail_of(run, *workload.schema))
    measurements[Measure::p99].values.push_back(std::chrono::duration<double, std::milli>(*tail).count());
  if (run.load.fairness) measurements[Measure::fairness].values.push_back(*run.load.fairness);

  const double successes_each =
      throughput > 0 ? run.load.successes_per_s.value_or(0) / throughput.value_or(1) : 0;
  if (const auto commands = run.load.commands_per_success)
    measurements[Measure::commands].values.push_back(*commands * successes_each);
  if (const auto cpu = run.load.server_cpu_per_success) {
    measurements[Measure::server_cpu].values.push_back(
        std::chrono::duration<double, std::micro>(*cpu).count() * successes_each);
  }
}

}  // namespace lockstep::compare
