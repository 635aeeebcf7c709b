#pragma once

#include "scenario/value.hpp"
#include "workload/settings.hpp"
#include "workloads/table.hpp"

namespace lockstep::scenario {

struct Pacing {
  std::vector<RateStep> rate;
  Duration warmup{};
  Duration duration{};  // after the warm-up
  std::int64_t min_iterations = 0;
  int min_injections = 0;
  bool length_given = false;  // by `duration` or `rate`
};

// `rate`, `warmup`, `duration` and `min_iterations`, which must fit together. `sim` checks them, and keeps
// `duration`.
Pacing read_pacing(const Value& root, Mode mode);
// From the workload's table.
KeyChoice read_key_choice(const Value& table, std::int64_t keys);

// The longest pause, wait or clock offset: twice the longest TTL or window.
inline constexpr Duration longest_time = std::chrono::hours(48);
inline constexpr int most_clients = 10'000;
inline constexpr std::int64_t most_keys = 100'000;
inline constexpr std::int64_t most_trials = 1'000'000'000;

// A scenario's settings as far as it gives them, each within its limits.
struct Written {
  const Workload* workload = nullptr;
  Mode mode = Mode::sim;
  redis::Layout layout;
  bool nodes_given = false;
  std::uint64_t seed = 1;
  std::optional<std::int64_t> trials, clients, calls;
  Pacing pacing;
  std::optional<Duration> think, timeout, settle;
  std::string prefix = "lockstep:";
  Option options;
  int clients_per_process = 1;
  bool sweep = false;
  bool vary = true;
  std::vector<std::string> also_varied;  // keys that trials draw although the file sets them
  // From flags alone, in `sim`:
  std::optional<Duration> time_budget;
  std::optional<int> exhaustive;

  // The rest is from the workload's table, which is kept to point at its lines.
  Value table;
  std::string key;
  Given given;
  std::optional<Duration> ttl, lease, hold, grant_within;
  Parameters parameters;

  // Points at that key of the workload's table, or at the table if the key was left to its default.
  [[noreturn]] void refuse(std::string_view name, std::string_view cause) const;
};

// Also refuses unknown keys, and settings that contradict each other whatever the recipe.
Written read_written(const Value& root);

Option read_options(const Value& table);

// In TOML, a key added at the end of a file lands in its last table.
void refuse_top_level_keys(const Value& table);

std::vector<std::string> top_level_keys();
std::vector<std::string> keys_of(const Workload& workload);
const Workload& read_workload(const Value& root);

int client_count(const Written& written);
std::int64_t trial_count(const Written& written, bool of_adapter);

// Fills in the defaults for the plan's recipe, and refuses what does not fit it. A draft has no traits yet,
// and is refused nothing.
void fill_in_settings(const Written& written, Plan& plan, bool draft);

}  // namespace lockstep::scenario
