#pragma once

#include <set>
#include <string>
#include <variant>
#include <vector>

#include "history/event.hpp"

namespace lockstep::inline workload {

struct Workload;

// What a recipe declares about itself.
struct RecipeTraits {
  std::string file;  // as error messages name it
  const Workload* workload = nullptr;
  std::string summary;
  std::set<Op> functions;
  Parameters declared;  // those of the workload's parameters that a recipe may give
  bool cancels = true;  // a call of it can be abandoned midway
  bool skews = true;    // its clock can be set

  std::set<std::string, std::less<>> reads;  // of an adapter: the fields of a call whose values it follows
  std::vector<std::string> needs;            // commands without which a server is skipped

  bool is_adapter = false;  // or a service
  bool is_service = false;
  bool closes = false;  // it can close its clients and take another init
  bool forks = false;   // in `sim`, its process can be a snapshot
  std::string runtime;  // in `sim`

  [[nodiscard]] bool has(Op op) const { return functions.contains(op); }
};

// A value of a scenario's [options].
struct Option {
  using List = std::vector<Option>;
  struct Table {
    std::vector<std::string> names;
    List values;
  };
  std::variant<Table, List, bool, std::int64_t, double, std::string> value;
};

}  // namespace lockstep::inline workload
