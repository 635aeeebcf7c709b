#pragma once

#include <set>

#include "program/program.hpp"

namespace lockstep::testing {

using Names = std::set<std::string>;

// The required checks that a run of report.json violated.
inline Names broken_in(const nlohmann::json& run) {
  Names names;
  for (const auto& [name, check] : run["checks"].items()) {
    if (check["required"] == true && check["result"] == "violated" &&
        check["violations"] != check["tolerated"]) {
      names.insert(name);
    }
  }
  return names;
}

}  // namespace lockstep::testing
