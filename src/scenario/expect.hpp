#pragma once

#include "scenario/scenario.hpp"
#include "scenario/server_condition.hpp"
#include "scenario/value.hpp"
#include "workload/workload.hpp"

namespace lockstep::scenario {

struct Expectation {
  std::filesystem::path recipe;  // its identity, so that any spelling of the name finds it
  ServerCondition server;
  std::vector<std::string> violates;
};

// `recipes` are the items of the lists whose recipes it may speak of. `folder` is where the scenario lies.
std::vector<Expectation> read_expect(const Value& table, const Value::List& recipes, const Workload& workload,
                                     const std::filesystem::path& folder);

// From the first expectation that applies.
std::optional<std::vector<std::string>> expected_of(const std::vector<Expectation>& expectations,
                                                    const RecipeSource& recipe,
                                                    const redis::ServerInfo& server);

}  // namespace lockstep::scenario
