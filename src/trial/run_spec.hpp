#pragma once

#include "lua/recipe_files.hpp"
#include "redis/external/confinement.hpp"
#include "scenario/scenario.hpp"
#include "trial/decisions.hpp"

namespace lockstep::adapter {
class Snapshots;
class SnapshotPool;
}  // namespace lockstep::adapter

namespace lockstep::inline trial {

// A failure that a team has committed: its own scenario and decisions, for today's recipe.
struct Regression {
  std::string file;
  std::string check;
  Plan plan;
  std::int64_t trial = 0;
  Decisions decisions;
};

// One recipe under one scenario on one server, ready to run.
struct RunSpec {
  Plan plan;
  lua::RecipeFiles files;
  std::string server_program;
  redis::ServerInfo server;
  std::vector<std::string> missing_commands;  // that the recipe needs; if there are any, the run is skipped
  std::vector<Regression> regressions;
  std::optional<redis::Access> external;  // the user's server, in place of one of ours
  std::vector<std::string> notices;       // shown before the run

  // Of an adapter in `sim`:
  std::shared_ptr<adapter::SnapshotPool> snapshots;  // if null, each runner takes its own
  // The same in `live`, for that reason. Empty if the user has insisted on `sim`.
  std::function<RunSpec(const std::string& why)> fall_back;
};

// The user's server, and what a run may do there.
struct ExternalOptions {
  redis::Access access;
  bool allow_server_faults = false;
};

}  // namespace lockstep::inline trial
