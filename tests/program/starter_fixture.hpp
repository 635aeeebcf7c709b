#pragma once

#include "program/scenario_fixture.hpp"

namespace lockstep::testing {

// A built-in recipe with a few changes, run as a user would: under its starter.
struct ChangedRecipe {
  std::string name;  // of the test
  std::string starter;
  std::string recipe;
  std::vector<std::pair<std::string, std::string>> changes;  // each replaces the first occurrence
  std::string check;                                         // that it must fail, if any
  Words flags;
};

inline std::string changed_recipe_name(const ::testing::TestParamInfo<ChangedRecipe>& info) {
  return info.param.name;
}

inline std::ostream& operator<<(std::ostream& out, const ChangedRecipe& changed) {
  return out << changed.name;
}

class StarterTest : public ScenarioTest {
 protected:
  Ran run_changed(const ChangedRecipe& changed, const Words& flags) {
    std::string text = read(LOCKSTEP_SOURCE_DIR "/lua/" + changed.recipe + ".lua");
    for (const auto& [from, to] : changed.changes) text.replace(text.find(from), from.size(), to);
    write("mine.lua", text);
    Words arguments = {"run", changed.starter, "--recipe", "./mine.lua"};
    arguments.insert(arguments.end(), changed.flags.begin(), changed.flags.end());
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return lockstep(arguments);
  }
};

}  // namespace lockstep::testing
