// A workload is a value: its operations and parameters, the driver that makes its calls, and its checks. Each
// is defined in a folder of workloads/ or in a Lua file, and no other module names one. This module runs a
// trial of any of them: it keeps the clients, paces them, and probes once the faults have ended. It knows the
// code under test only as a Client.
#pragma once

#include <span>

#include "base/errors.hpp"
#include "check/suite.hpp"
#include "workload/plan.hpp"
#include "workload/variation.hpp"

namespace lockstep::inline workload {

class ClientPool;
class Driver;

// What a scenario has said of the keys that several workloads share, where the default is the workload's.
struct Given {
  std::optional<std::int64_t> keys;
  std::optional<std::int64_t> keys_per_call;
  std::optional<Duration> wait;

  // One key more than a call takes, so that calls overlap in part.
  static std::int64_t overlapping_keys(int keys_per_call) {
    return keys_per_call >= 2 ? keys_per_call + 1 : 1;
  }
};

// A key of the workload's table does not fit the others, or the recipe. The scenario adds its place.
struct BadParameter : InputError {
  BadParameter(std::string_view its_key, const std::string& cause) : InputError(cause), key(its_key) {}

  std::string_view key;
};

// Of each key, counted in calls.
struct Supply {
  double most_served = 0;
  double usual_calls = 0;  // enough to go well beyond it
};

// Other settings, under which a recipe that has failed may keep its promise.
struct Alternative {
  std::string flags;
  Plan plan;
};

// Drawn settings that a recipe may have no wish to follow, and the flags that keep them from being drawn.
struct OptionalSetting {
  std::vector<std::string> drawn;
  std::string flags;
};

// How `compare` turns a scenario into a load test, and a load test into short trials.
struct UnderLoad {
  std::vector<std::string_view> supply_keys;     // trials drop a load's values of these,
  std::vector<std::string_view> call_size_keys;  // unless the scenario sets one of these
  std::int64_t least_supply = 0;                 // a load has this much of the first of supply_keys,
  std::string_view supply_fixed_by;              // unless the scenario sets this
  bool refusals_count = false;  // the supply fixes the successes, so throughput is in decisions
  std::string (*describe)(const Rules&) = nullptr;
};

// The file of a user's own workload, which reports, histories and replay files bring along.
struct WorkloadFile {
  std::string name;  // as error messages name it
  std::string text;

  // What is stored may be committed, so it tells nothing of this machine's folders.
  [[nodiscard]] std::string stored_name() const { return std::filesystem::path(name).filename(); }
  bool operator==(const WorkloadFile&) const = default;
};

// What in a trial points to a bug that needs a fault, and that a short search would miss.
struct WarningSign {
  std::string_view reason;
  std::string_view check;  // that the bug would break
};

// Only the first four members must be given. The functions are listed in the order in which a run calls them.
struct Workload {
  const Schema* schema = nullptr;
  std::string_view argument;  // what messages call the argument of a recipe's function
  std::unique_ptr<Driver> (*driver)(ClientPool&) = nullptr;
  CheckSuite checks;

  std::optional<WorkloadFile> file;           // absent: it is built in
  std::vector<std::string_view> shared_keys;  // any of keys_per_call, hold, lease, wait and grant_within
  // Lua that is given `mistake(text)`, and returns the functions that stand in for the harness's operations.
  std::string_view default_functions;
  // If its driver replaces the supply in `live`: what to do when that takes long.
  std::string_view restock_advice;
  std::string_view rate_advice;  // for a scenario that has `rate` in its table
  UnderLoad under_load;

  int (*fewest_clients)(const Parameters&) = [](const Parameters&) { return 0; };
  // Fills in the defaults that depend on the recipe, `keys` among them, and only then throws BadParameter.
  void (*configure)(Plan&, Given&) = [](Plan&, Given&) {};
  Supply (*supply)(const Rules&) = [](const Rules&) { return Supply(); };

  // Even if no trial draws its settings.
  bool (*needs_dry_run)(const Plan&) = [](const Plan&) { return false; };
  // Makes sure that the dry run calls every function, and that most calls are served.
  void (*prepare_dry_run)(const Plan&, Parameters&) = [](const Plan&, Parameters&) {};
  // Follows the dry run, if there was one, and the choice of the time scale.
  void (*fit)(Plan&, const std::optional<Usage>&) = [](Plan&, const std::optional<Usage>&) {};
  // Whether its driver calls a function that the recipe has.
  bool (*calls)(const Plan&, Op) = [](const Plan&, Op) { return true; };

  bool keys_always_vary = false;  // for a recipe that never looks at its key too
  void (*choose_variations)(VariedSettings&) = [](VariedSettings&) {};
  std::vector<Variation> sizes;   // drawn before the number of calls is fitted to the supply
  std::vector<Variation> shapes;  // and after it
  std::optional<WarningSign> (*warning_sign)(std::span<const Event>) = [](std::span<const Event>) {
    return std::optional<WarningSign>();
  };
  // After a failure, lockstep searches again under each of these.
  std::vector<OptionalSetting> (*optional_settings)(const Plan&) = [](const Plan&) {
    return std::vector<OptionalSetting>();
  };
  void (*alternatives)(const Plan&, std::vector<Alternative>&) = [](const Plan&, std::vector<Alternative>&) {
  };

  [[nodiscard]] std::string_view name() const { return schema->name; }
};

}  // namespace lockstep::inline workload
