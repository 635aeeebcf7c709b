// Reads a scenario from its file and the flags, and makes a Plan of it for each recipe. Everything here
// reports bad input by InputError, with the file, the line and the nearest valid name.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "redis/managed/server.hpp"
#include "workload/plan.hpp"

namespace lockstep::scenario {
struct Value;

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

class Scenario {
 public:
  // `reshape` may change the file's keys, after the flags have and before any is validated.
  static Scenario load(const std::filesystem::path& file, const Overrides& overrides,
                       const std::function<void(Value&, const Workload&)>& reshape = {});
  // The inverse of resolved_json. Its one recipe is a name alone, with no file; `origin` is named in errors.
  // `today` takes the place of a recorded workload of its name.
  static Scenario from_resolved_json(const std::string& json, const std::string& origin,
                                     const Workload* today = nullptr);

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const Workload& workload() const;
  [[nodiscard]] Mode mode() const;
  [[nodiscard]] const std::vector<RecipeSource>& recipes() const;
  [[nodiscard]] const std::vector<FaultSpec>& faults() const;
  // Replay files, to run before the search.
  [[nodiscard]] const std::vector<std::filesystem::path>& regressions() const;
  // What the user should be told before the run, such as that a flag switched [expect] off.
  [[nodiscard]] const std::vector<std::string>& notices() const;

  // The same under another name, with only these faults.
  [[nodiscard]] Scenario narrowed(std::string name, std::vector<FaultSpec> faults) const;

  // It has a flag that only `sim` takes.
  [[nodiscard]] bool needs_sim() const { return needs_sim_; }
  // It is in `sim` by default only, so an adapter that cannot be scheduled may run in `live`, under this.
  [[nodiscard]] bool may_go_live() const { return static_cast<bool>(in_real_time_); }
  [[nodiscard]] Scenario in_real_time() const { return in_real_time_(); }
  // The same, with that scenario for real time.
  [[nodiscard]] Scenario or_else(Scenario live) const;

  // Fills in the defaults, some of which depend on the recipe, and refuses settings that do not fit it.
  [[nodiscard]] Plan plan(const RecipeSource& recipe, const RecipeTraits& traits,
                          const redis::ServerInfo& server) const {
    return make_plan(recipe, traits, server, false);
  }
  // As much of an adapter's plan as it takes to start it, and so to learn its traits.
  [[nodiscard]] Plan draft(const RecipeSource& adapter) const;

 private:
  struct Parsed;

  [[nodiscard]] Plan make_plan(const RecipeSource& recipe, const RecipeTraits& traits,
                               const redis::ServerInfo& server, bool draft) const;

  std::shared_ptr<const Parsed> parsed_;
  std::function<Scenario()> in_real_time_;
  bool needs_sim_ = false;
};

// Whether that argument of --set is for [service] or [verify].
bool changes_commands(const std::string& set);

// The plan in the keys of a scenario file, every default spelled out, as one line of JSON.
std::string resolved_json(const Plan& plan);

}  // namespace lockstep::scenario
