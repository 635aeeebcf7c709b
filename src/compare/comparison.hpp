#pragma once
#include "report/json.hpp"

// Several recipes under one scenario: what each survives, beside how it fares under load.
namespace lockstep::compare {

// How much was tried.
struct Effort {
  void add(const RunReport& run);
  [[nodiscard]] std::int64_t calls() const { return ok + refused + unknown; }

  std::int64_t trials = 0;
  std::int64_t ok = 0;
  std::int64_t refused = 0;
  std::int64_t unknown = 0;
  std::int64_t faults = 0;
};

// With less than these, finding no violation shows nothing. After n clean tries, a bug that shows in more
// than 3 of n is ruled out at 95%. A lock that checks its token and then deletes shows in 4 to 7 trials of
// 100.
inline constexpr std::int64_t fewest_trials = 100;
inline constexpr std::int64_t fewest_calls = 300;
inline constexpr std::int64_t fewest_successes = 30;
inline constexpr std::int64_t fewest_injections = 30;

inline constexpr std::string_view faultless_column = "none";
inline constexpr std::string_view load_column = "load";

// How one recipe fared under one fault.
struct Survival {
  enum class Outcome : std::uint8_t {
    held,
    tolerated,  // checks were violated, but each is tolerated or not required
    broken,
    unshown,  // the run proved too little, or never took place
    moot,     // there was nothing to show, as with ttl-expiry for a recipe that sets no TTL
  };
  Outcome outcome = Outcome::unshown;
  std::string reason;  // for `unshown` and `moot`
  bool live = false;
  std::optional<std::size_t> run;  // among the report's
  std::vector<std::string> broken;
  std::vector<std::string> tolerated;
  std::vector<std::string> unjudged;  // required checks that met nothing to judge, such as no refusal
  Effort effort;
};
constexpr auto names_of(Survival::Outcome) {
  return name_list("held", "excused", "broken", "unshown", "moot");
}

// `commands` and `server_cpu` are costs, for each success or decision that the throughput counts. Only an
// open loop has the last two, and they are not ranked.
enum class Measure : std::uint8_t { throughput, p99, fairness, commands, server_cpu, p50, achieved_rate };
constexpr auto names_of(Measure) {
  return name_list("throughput", "p99_ms", "fairness", "commands", "server_cpu_us", "p50_ms",
                   "achieved_per_s");
}
inline constexpr std::array measures = {Measure::throughput, Measure::p99, Measure::fairness,
                                        Measure::commands, Measure::server_cpu};

// One figure from each round.
struct Samples {
  // These need at least one value.
  [[nodiscard]] double median() const;
  [[nodiscard]] double least() const;
  [[nodiscard]] double most() const;

  std::vector<double> values;
};

// The rounds of one recipe under one load.
struct Measurements {
  [[nodiscard]] std::int64_t rounds() const;
  [[nodiscard]] bool served() const;
  // In at least half of the rounds, so that the medians are those of an overload and not of one stall.
  [[nodiscard]] bool missed_rate() const { return missed_rounds > 0 && 2 * missed_rounds >= rounds(); }

  std::map<Measure, Samples> figures;  // a measure is absent if no round gave it
  std::int64_t missed_rounds = 0;      // that fell short of the offered rate
};

enum class Safety : std::uint8_t { safe, unproven, unsafe };
constexpr auto names_of(Safety) { return name_list("safe", "unproven", "unsafe"); }

struct Contender {
  std::string recipe;
  std::vector<Survival> survival;  // by the comparison's columns
  Measurements measured;
  std::vector<Measurements> curve;  // by the comparison's points

  // From rank():
  Safety safety = Safety::unproven;
  // It missed the table's rate, or a rate of the curve that another safe recipe kept.
  bool fell_behind = false;
  std::optional<int> place;   // one more than the safe recipes that are faster
  std::vector<Measure> best;  // in which no safe recipe beats it
};

struct Comparison {
  std::string scenario;
  std::string server;
  std::string load;  // in words
  std::string unit;  // of the throughput
  int repeats = 0;
  bool interrupted = false;
  std::vector<std::string> columns;  // "none", each fault, "together" and "load"
  std::vector<std::string> required;
  std::string varied;  // "clients", "keys" or "rate"; empty without a curve
  std::vector<std::int64_t> points;
  std::vector<Contender> contenders;
  std::vector<std::string> notes;

  // From rank():
  Verdict verdict = Verdict::inconclusive;  // `pass`: some recipe has a place; `fail`: all are unsafe
  std::vector<std::string> recommended;     // one recipe, several that tie, or none
  std::string headline;                     // says so, and why
  std::vector<std::string> conclusion;      // sentences
};

// With fewer rounds than this, nothing beats anything.
inline constexpr int fewest_telling_repeats = 5;
inline constexpr int most_repeats = 30;

// Whether `ours` is better beyond the noise: chance would sort the rounds so unevenly, one way or the other,
// less than once in 100 times (the exact Mann-Whitney test), and the medians are over 5% apart.
bool beats(const Samples& ours, const Samples& theirs, Measure measure);

// Fills in what the fields above leave to it, and sorts the contenders: by place, then the unproven, then the
// unsafe.
Comparison rank(Comparison comparison);

// The last step of rank(): the recommendation, the headline and the conclusion.
void conclude(Comparison& comparison);

// As a report holds it, and back. Throws InputError if that is damaged.
report::Ranking ranking_of(const Comparison& comparison);
std::optional<Comparison> comparison_of(const report::Report& report);

// How often a run must inject its faults in order to show anything.
std::int64_t injections_needed(const Plan& plan);
// What the run with this index shows.
Survival survival_of(const RunReport& run, std::size_t index, std::int64_t least_injections);
// What one recipe's runs under load show together. They can refute safety, but need not prove it.
Survival survival_under_load(const std::vector<RunReport>& runs, const std::vector<std::size_t>& indexes);

// Adds a round's figures.
void add_samples(const RunReport& run, const Workload& workload, Measurements& measurements);

}  // namespace lockstep::compare
