#include <cassert>
#include <numeric>
#include <span>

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

// A curve over rates is meant to end in overload, so a miss there counts only if a rival did better.
bool falls_behind(const Contender& contender, const Comparison& comparison) {
  if (contender.measured.missed_rate()) return true;
  if (comparison.varied != "rate") return false;
  for (std::size_t point = 0; point < contender.curve.size(); ++point) {
    const auto kept_up = [&](const Contender& rival) {
      const Measurements& measured = rival.curve.at(point);
      return rival.safety == Safety::safe && measured.served() && !measured.missed_rate();
    };
    if (contender.curve[point].missed_rate() && std::ranges::any_of(comparison.contenders, kept_up))
      return true;
  }
  return false;
}

bool competes(const Contender& contender, Measure measure) {
  return contender.safety == Safety::safe && contender.measured.served() &&
         contender.measured.figures.contains(measure);
}

bool is_speed(Measure measure) { return measure == Measure::throughput || measure == Measure::p99; }

// The speed of a recipe that fell behind flatters it: the calls that never started are in no figure.
bool outranks(const Contender& ours, const Contender& theirs, Measure measure) {
  if (!competes(ours, measure)) return false;
  if (is_speed(measure) && (ours.fell_behind || theirs.fell_behind)) return !ours.fell_behind;
  return beats(ours.measured.figures.at(measure), theirs.measured.figures.at(measure), measure);
}

void award_places(std::vector<Contender>& contenders) {
  for (Contender& contender : contenders) {
    for (const Measure measure : measures) {
      if (!competes(contender, measure)) continue;
      const auto betters = std::ranges::count_if(
          contenders, [&](const Contender& rival) { return outranks(rival, contender, measure); });
      if (betters == 0 && !(is_speed(measure) && contender.fell_behind)) contender.best.push_back(measure);
      if (measure == Measure::throughput) contender.place = static_cast<int>(betters) + 1;
    }
  }
}

// In milliseconds. Of the calls for which a caller waits, the slowest counts.
std::optional<double> latency_of(const RunReport& run, const Schema& schema, Percentile percentile) {
  std::optional<double> slowest;
  for (const auto& [op, percentiles] : run.latency) {
    const std::chrono::duration<double, std::milli> latency = percentiles.at(number(percentile));
    if (schema.find_op(op).value()->success) slowest = std::max(slowest.value_or(0), latency.count());
  }
  return slowest;
}

}  // namespace

double Samples::median() const {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  return std::midpoint(sorted.at((sorted.size() - 1) / 2), sorted.at(sorted.size() / 2));
}

double Samples::least() const { return std::ranges::min(values); }
double Samples::most() const { return std::ranges::max(values); }

std::int64_t Measurements::rounds() const {
  const auto speed = figures.find(Measure::throughput);
  return speed == figures.end() ? 0 : std::ssize(speed->second.values);
}

bool Measurements::served() const { return rounds() > 0 && figures.at(Measure::throughput).median() > 0; }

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
  for (Contender& contender : contenders) contender.fell_behind = falls_behind(contender, comparison);
  // The recipes may have had unequal numbers of rounds.
  if (!comparison.interrupted) award_places(contenders);
  std::ranges::stable_sort(contenders, {}, [](const Contender& contender) {
    return std::tuple(contender.safety, !contender.place, contender.place);
  });

  if (!contenders.empty() && contenders.front().place) comparison.verdict = Verdict::pass;
  if (!contenders.empty() && contenders.front().safety == Safety::unsafe) comparison.verdict = Verdict::fail;
  conclude(comparison);
  return comparison;
}

void add_samples(const RunReport& run, const Workload& workload, Measurements& measurements) {
  if (run.interrupted || run.verdict == Verdict::skipped) return;
  const auto add = [&](Measure measure, std::optional<double> value) {
    if (value) measurements.figures[measure].values.push_back(*value);
  };
  const Load& load = run.load;
  if (load.open_loop) {
    add(Measure::achieved_rate, load.open_loop->achieved_per_s);
    if (std::ranges::any_of(load.open_loop->steps,
                            [](const Pace& step) { return step.bottleneck.has_value(); }))
      ++measurements.missed_rounds;
  }
  // A round that served nobody counts against the speed, and its quick refusals are no latency worth
  // reporting.
  const bool served = run.tally.successes > 0;
  const auto throughput = workload.under_load.refusals_count ? load.calls_per_s : load.successes_per_s;
  add(Measure::throughput, served ? throughput.value_or(0) : 0);
  if (!served) return;
  add(Measure::p99, latency_of(run, *workload.schema, Percentile::p99));
  if (load.open_loop) add(Measure::p50, latency_of(run, *workload.schema, Percentile::p50));
  add(Measure::fairness, load.fairness);

  const double successes_each =
      throughput > 0 ? load.successes_per_s.value_or(0) / throughput.value_or(1) : 0;
  if (load.commands_per_success) add(Measure::commands, *load.commands_per_success * successes_each);
  if (const auto cpu = load.server_cpu_per_success)
    add(Measure::server_cpu, std::chrono::duration<double, std::micro>(*cpu).count() * successes_each);
}

}  // namespace lockstep::compare
