#pragma once

#include "scenario/value.hpp"
#include "workload/plan.hpp"
#include "workloads/table.hpp"

namespace lockstep::scenario {

// `rate`, `warmup`, `duration` and `min_iterations`, which must fit together. `sim` checks them, and keeps
// `duration`.
void read_pacing(const Value& root, Settings& settings);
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
  Plan plan;  // what the plans of all its recipes share; `fill_in_settings` adds the defaults
  bool nodes_given = false;
  bool may_have_service = false;
  std::optional<std::int64_t> trials, clients, calls;
  std::optional<Duration> timeout;
  std::vector<std::string> also_varied;  // keys that trials draw although the file sets them

  // The rest is from the workload's table, which is kept to point at its lines.
  Value table;
  Given given;
  std::optional<Duration> ttl, grant_within;

  // Points at that key of the workload's table, or at the table if the key was left to its default.
  [[noreturn]] void refuse(std::string_view name, std::string_view cause) const;
};

// Also refuses unknown keys, and settings that contradict each other whatever the recipe.
Written read_written(const Value& root, const Workload& workload);

Option read_options(const Value& table);

// In TOML, a key added at the end of a file lands in its last table.
void refuse_top_level_keys(const Value& table);

std::vector<std::string> top_level_keys();
std::vector<std::string> keys_of(const Workload& workload);

int client_count(const Written& written);
std::int64_t trial_count(const Written& written, const RecipeSource& recipe);

// Fills in the defaults for the plan's recipe, and refuses what does not fit it. A draft has no traits yet,
// and is refused nothing.
void fill_in_settings(const Written& written, Plan& plan, bool draft);

}  // namespace lockstep::scenario
