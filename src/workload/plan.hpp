#pragma once

#include <filesystem>
#include <memory>

#include "check/suite.hpp"
#include "faults/table.hpp"
#include "workload/settings.hpp"

namespace lockstep::inline workload {

// A scenario's tables of those names. Each is defined in the header of its own name.
struct ServiceSpec;
struct ServersSpec;
struct VerifySpec;

struct RecipeSource {
  std::string name;            // as the user wrote it
  std::filesystem::path file;  // of an adapter: the folder in which its command runs
  std::string adapter;         // a shell command, a service's too; empty for a Lua recipe
  Option options;              // laid over the scenario's
  std::shared_ptr<const ServiceSpec> service;
  std::shared_ptr<const ServersSpec> servers;
  std::shared_ptr<const VerifySpec> verify;
};

// Where a replay finds the commands of [service] and [verify]. It does not hold them: they may have secrets.
struct ScenarioFile {
  std::filesystem::path path;
  std::vector<std::string> sets;  // the arguments of --set that change those tables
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
  std::optional<int> exhaustive;        // every trial with at most this many unusual decisions
  bool sweep = false;                   // inject each fault at each point of a call
  std::optional<RecipeSource> adapter;  // or service
  std::shared_ptr<const VerifySpec> verify;
  ScenarioFile scenario_file;

  [[nodiscard]] const Workload& workload() const { return *settings.workload; }
  [[nodiscard]] bool is_open(std::string_view key) const { return contains(open, key); }
  [[nodiscard]] bool requires_check(std::string_view check) const { return contains(policy.required, check); }
  [[nodiscard]] bool has_fault(std::string_view name) const {
    return std::ranges::any_of(faults, [&](const FaultSpec& spec) { return spec.kind->name == name; });
  }
};

std::string key_name(std::string_view pattern, std::string_view prefix, std::int64_t index);

inline Duration default_grant_within(const Rules& rules) { return rules.time_scale() / 4; }

// Enough for demand to exceed the supply, without which a pass proves nothing.
int default_calls(const Settings& settings);
// As few as can exceed it, since each call multiplies the trials of an exhaustive search.
int fewest_calls(const Settings& settings);

}  // namespace lockstep::inline workload
