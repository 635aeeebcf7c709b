#pragma once

#include <filesystem>

#include "lua/recipe_files.hpp"
#include "scenario/scenario.hpp"
#include "trial/decisions.hpp"

namespace lockstep::search {

inline constexpr int replay_format = 1;

// All that is needed to run one failing trial again.
struct Replay {
  std::string file;  // from which it was read
  std::string check;
  std::string summary;
  bool tolerated = false;
  std::string server;
  std::int64_t trial = 0;
  std::string scenario_json;
  lua::RecipeFiles recipe;
  std::optional<RecipeSource> adapter;  // in place of the recipe
  std::string runtime;                  // of the adapter
  Decisions decisions;
  // With [service] or [verify]:
  bool of_service = false;  // `adapter` has only its name
  std::optional<ScenarioFile> scenario_file;
  std::vector<std::string> unrecorded;  // the keys of --set whose values may be secret
};

// Whole or not at all.
void write_replay(const std::filesystem::path& file, const Replay& replay);
// Throws InputError for a file that is cut short, edited, or of a newer format.
Replay read_replay(const std::filesystem::path& file);

// The replay's scenario for a recipe or an adapter, which need not be the recorded one. An empty name means
// the recorded name. Without traits it is a draft.
Plan plan_of(const Replay& replay, RecipeSource recipe, const std::optional<RecipeTraits>& traits);

}  // namespace lockstep::search
