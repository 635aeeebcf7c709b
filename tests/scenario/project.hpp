#pragma once

#include <gmock/gmock.h>

#include "base/errors.hpp"
#include "scenario/scenario.hpp"
#include "support/scratch_folder.hpp"
#include "support/workloads.hpp"

namespace lockstep {

inline const redis::ServerInfo redis_7 = {.product = "redis", .version = {7, 0, 15}};

inline RecipeTraits plain_recipe(const Schema& workload) {
  RecipeTraits traits{.workload = &workload_of(workload)};
  if (&workload == &stock::schema) traits.functions = {stock::ops::deduct};
  if (&workload == &limiter::schema) traits.declared.set(limiter::contract, limiter::Contract::sliding);
  return traits;
}

// A lock recipe that sets these flags.
inline RecipeTraits lock_recipe(std::initializer_list<Parameter<bool>> flags) {
  RecipeTraits traits = plain_recipe(lock::schema);
  for (const auto& flag : flags) traits.declared.set(flag, true);
  return traits;
}

// Gives every parameter its value outright, so that one left to its fallback equals one that was set to it.
inline Rules spelt_out(Rules rules) {
  for (const ParameterSpec& spec : rules.schema->parameters)
    rules.parameters.slots.at(spec.slot) = ParameterValue(rules.parameters[spec]);
  return rules;
}

// A user's folder, which is the working directory for as long as this lives. It holds the recipe mine.lua.
class Project {
 public:
  Project() {
    std::filesystem::current_path(folder_.path());
    write("mine.lua", "");
  }
  Project(const Project&) = delete;
  Project& operator=(const Project&) = delete;
  ~Project() {
    std::error_code ignored;
    std::filesystem::current_path(before_, ignored);
  }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder_.path() / name).parent_path());
    write_file(folder_.path() / name, text);
  }

  [[nodiscard]] scenario::Scenario load(const std::string& text,
                                        const scenario::Overrides& overrides = {}) const {
    write("s.toml", text);
    return scenario::Scenario::load("s.toml", overrides);
  }

  // `text` starts at line 3 of s.toml, after the workload and the recipe.
  [[nodiscard]] scenario::Scenario load(const Schema& workload, const std::string& text,
                                        const scenario::Overrides& overrides = {}) const {
    return load("workload = '" + std::string(workload.name) + "'\nrecipes = 'mine.lua'\n" + text, overrides);
  }

  [[nodiscard]] Plan plan(const RecipeTraits& traits, const std::string& text,
                          const scenario::Overrides& overrides = {},
                          const redis::ServerInfo& server = redis_7) const {
    const scenario::Scenario scenario = load(*traits.workload->schema, text, overrides);
    return scenario.plan(scenario.recipes().front(), traits, server);
  }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  ScratchFolder folder_;
};

template <typename Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

}  // namespace lockstep
