#pragma once
#include "report/json.hpp"

// Several recipes under one scenario: what each survives, beside how it fares under load.
namespace lockstep::compare {

// How one recipe fared under one fault.
struct Survival {
  enum class Outcome : std::uint8_t {
    held,
    tolerated,  // checks were violated, but each is tolerated or not required
    broken,
    unshown,  // the run proved nothing, or never took place
    moot,     // there was nothing to show, as with ttl-expiry for a recipe that sets no TTL
  };
  Outcome outcome = Outcome::unshown;
  std::string reason;  // for `unshown` and `moot`
  bool live = false;
  std::optional<std::size_t> run;  // among the report's
  std::vector<std::string> broken;
  std::vector<std::string> tolerated;
};
constexpr auto names_of(Survival::Outcome) {
  return name_list("held", "excused", "broken", "unshown", "moot");
}

// The last two are costs, for each success or decision that the throughput counts.
enum class Measure : std::uint8_t { throughput, p99, fairness, commands, server_cpu };
constexpr auto names_of(Measure) {
  return name_list("throughput", "p99_ms", "fairness", "commands", "server_cpu_us");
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
// A measure is absent if no round gave it.
using Measurements = std::map<Measure, Samples>;

enum class Safety : std::uint8_t { safe, unproven, unsafe };
constexpr auto names_of(Safety) { return name_list("safe", "unproven", "unsafe"); }

struct Contender {
  std::string recipe;
  std::vector<Survival> survival;  // by the comparison's columns
  Measurements measured;
  std::vector<Measurements> curve;  // by the comparison's points

  // From rank():
  Safety safety = Safety::unproven;
  std::optional<int> place;   // by throughput; one more than the safe recipes that beat it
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
  std::string varied;  // "clients" or "keys"; empty without a curve
  std::vector<std::int64_t> points;
  std::vector<Contender> contenders;
  std::vector<std::string> notes;

  // From rank():
  Verdict verdict = Verdict::inconclusive;  // `pass`: some recipe has a place; `fail`: all are unsafe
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

// As a report holds it, and back. Throws InputError if that is damaged.
report::Ranking ranking_of(const Comparison& comparison);
std::optional<Comparison> comparison_of(const report::Report& report);

// What the run with this index shows. `must_inject`: without an injection it shows nothing.
Survival survival_of(const RunReport& run, std::size_t index, bool must_inject);
// Adds a run under load to what the earlier ones showed. They can refute safety, but need not prove it.
void add_load_survival(const RunReport& run, std::size_t index, Survival& survival);

// Adds a round's figures.
void add_samples(const RunReport& run, const Workload& workload, Measurements& measurements);

}  // namespace lockstep::compare
