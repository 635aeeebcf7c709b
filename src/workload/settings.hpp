#pragma once

#include <optional>
#include <string>

#include "base/names.hpp"
#include "redis/managed/layout.hpp"
#include "workload/traits.hpp"

namespace lockstep::inline workload {

enum class Percentile : std::uint8_t { p50, p90, p99, p999, max };
constexpr auto names_of(Percentile) { return name_list("p50", "p90", "p99", "p999", "max"); }

// A bound on a figure of a run, from a scenario's [gates].
struct Threshold {
  enum class Figure : std::uint8_t { latency, min_throughput, max_unknown_share, min_fairness };

  Figure figure{};
  double bound = 0;  // of a latency, in nanoseconds
  std::string op;    // of a latency
  Percentile percentile{};
};
constexpr auto names_of(Threshold::Figure) {
  return name_list("latency", "min_throughput", "max_unknown_share", "min_fairness");
}

enum class Mode : std::uint8_t { sim, live };
constexpr auto names_of(Mode) { return name_list("sim", "live"); }

// A `lease_ms` beyond this stands for a lock without expiry.
inline constexpr Duration longest_finite_lease = std::chrono::hours(24);

// A stretch of an open loop.
struct RateStep {
  double iterations_per_s = 0;
  Duration length{};
};

// How an iteration chooses among the keys.
struct KeyChoice {
  enum class Shape : std::uint8_t { uniform, zipf, hot };
  Shape shape = Shape::uniform;
  double exponent = 0;   // zipf
  double hot_share = 0;  // of the iterations, which go to the first `hot_keys` keys
  int hot_keys = 0;
};
constexpr auto names_of(KeyChoice::Shape) { return name_list("uniform", "zipf", "hot"); }

struct Workload;

// How a trial is run, with every default filled in.
struct Settings {
  const Workload* workload = nullptr;
  Rules rules;
  Mode mode = Mode::sim;
  redis::Layout layout;
  int clients = 0;
  int clients_per_process = 1;  // of an adapter
  std::vector<RateStep> rate;   // live; empty: a closed loop
  Duration warmup{};            // live
  KeyChoice key_choice;
  int calls = 0;        // sim: the most iterations of a client in a trial; a whole hold is one
  Duration duration{};  // live: how long clients contend
  // live: they go on past the duration until they have begun this many iterations in all
  std::int64_t min_iterations = 0;
  int min_injections = 0;          // live: how often each fault must meet each point
  bool open_ended = false;         // live: no duration was given, so they go on until it has
  bool slow_thinking = false;      // drawn think times are several times as long
  std::optional<Duration> think;   // absent: drawn per iteration
  std::optional<Duration> hold;    // the work between calls; absent: drawn per iteration
  Duration timeout{};              // per command
  std::optional<Duration> settle;  // absent: two time scales, plus the clocks' resolution and spread
  int keys_per_call = 1;
  std::string prefix;  // for keys of the recipe's own
  Option options;
};

}  // namespace lockstep::inline workload
