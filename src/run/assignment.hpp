#pragma once

#include "client/recipe_files.hpp"
#include "scenario/scenario.hpp"

namespace lockstep {

// One recipe under one scenario on one server, ready to run.
struct Assignment {
  Plan plan;
  RecipeFiles files;
  std::string server_program;
  redis::ServerInfo server;
  std::vector<std::string> missing_commands;  // that the recipe needs; if there are any, the run is skipped
};

// Every recipe of every scenario on every server. All bad input is found here, before any load starts.
std::vector<Assignment> assign(const std::vector<Scenario>& scenarios,
                               const std::vector<std::string>& server_programs);

}  // namespace lockstep
