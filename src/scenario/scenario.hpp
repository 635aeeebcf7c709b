#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "check/policy.hpp"
#include "workload/threshold.hpp"
#include "faults/table.hpp"
#include "redis/managed/server.hpp"
#include "workload/settings.hpp"

// Everything here reports bad input by InputError, with the file, the line and the nearest valid name.
namespace lockstep {
namespace scenario {
struct Value;
}

// What the command line changes in a scenario, as it was typed.
struct Overrides {
  std::vector<std::string> recipes;  // names, or files relative to the working directory
  std::vector<std::string> adapters;
  std::optional<std::string> mode;
  std::optional<std::string> faults;   // "a,b" or "none"
  std::optional<std::string> require;  // "a,b"
  std::optional<std::string> clients;
  std::optional<std::string> seed;
  std::optional<std::string> trials;
  std::optional<std::string> duration;
  std::optional<std::string> exhaustive;
  std::vector<std::string> sets;  // "lock.ttl=2s"
  bool live_by_default = false;
  bool sweep = false;
  bool sharded = false;
};

struct RecipeSource {
  std::string name;            // as the user wrote it
  std::filesystem::path file;  // of an adapter: the folder in which its command runs
  std::string adapter;         // a shell command; empty for a Lua recipe
  Option options;              // laid over the scenario's
};

// One recipe under one scenario on one kind of server.
struct Plan {
  std::string scenario;  // its name
  std::string recipe;
  Settings settings;
  std::vector<FaultSpec> faults;
  Policy policy;
  std::optional<std::vector<std::string>> expected;  // the checks that must be violated, if [expect] applies
  std::uint64_t seed = 1;
  std::int64_t trials = 1;
  std::string key_template;  // what the keys of `settings.rules` were made from

  std::vector<std::string> varied;  // the settings that trials draw

  // No trial depends on the rest.
  std::vector<std::string> open;  // the keys that the scenario leaves to their defaults
  bool vary = true;
  RecipeTraits traits;
  std::vector<std::string> not_tested;
  std::optional<Duration> time_budget;
  bool default_trials = false;
  std::vector<Threshold> thresholds;
  std::optional<int> exhaustive;  // every trial with at most this many unusual decisions
  bool sweep = false;             // strike each point of a call in turn
  std::optional<RecipeSource> adapter;
};

class Scenario {
 public:
  // `reshape` may change the file's keys, after the flags have and before any is validated.
  static Scenario load(const std::filesystem::path& file, const Overrides& overrides,
                       const std::function<void(scenario::Value&)>& reshape = {});
  // The inverse of resolved_json. Its one recipe is a name alone, with no file; `origin` is named in errors.
  static Scenario from_resolved_json(const std::string& json, const std::string& origin);

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] Mode mode() const;
  [[nodiscard]] const std::vector<RecipeSource>& recipes() const;
  [[nodiscard]] const std::vector<FaultSpec>& faults() const;
  // Replay files, to run before the search.
  [[nodiscard]] const std::vector<std::filesystem::path>& regressions() const;
  // What the user should be told before the run, such as that a flag switched [expect] off.
  [[nodiscard]] const std::vector<std::string>& notices() const;

  // The same under another name, with only these recipes and faults.
  [[nodiscard]] Scenario narrowed(std::string name, std::vector<RecipeSource> recipes,
                                  std::vector<FaultSpec> faults) const;

  // It is in `sim` by default only, so an adapter that cannot be scheduled may run in `live`, under this.
  [[nodiscard]] bool may_go_live() const { return static_cast<bool>(in_real_time_); }
  [[nodiscard]] Scenario in_real_time() const { return in_real_time_(); }
  // The same, with that scenario for real time.
  [[nodiscard]] Scenario or_else(Scenario live) const;

  // Fills in the defaults, some of which depend on the recipe, and refuses settings that do not fit it.
  [[nodiscard]] Plan plan(const RecipeSource& recipe, const RecipeTraits& traits,
                          const redis::ServerInfo& server) const;
  // As much of an adapter's plan as it takes to start it, and so to learn its traits.
  [[nodiscard]] Plan draft(const RecipeSource& adapter) const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
  std::function<Scenario()> in_real_time_;
};

// The plan in the keys of a scenario file, every default spelled out, as one line of JSON.
std::string resolved_json(const Plan& plan);

}  // namespace lockstep
