#pragma once

#include "redis/managed/server.hpp"
#include "scenario/scenario.hpp"
#include "scenario/value.hpp"
#include "workload/workload.hpp"

namespace lockstep::scenario {

// "<7", "valkey", "redis >=7 <8". A default one matches every server.
class ServerCondition {
 public:
  ServerCondition() = default;
  explicit ServerCondition(const Value& value);

  [[nodiscard]] bool matches(const redis::ServerInfo& server) const;

 private:
  // Only the parts given are compared, so 7.2.4 is "=7" and "<=7", and is not ">7".
  struct Comparison {
    std::string relation;
    std::vector<std::int64_t> version;
  };

  std::string product_;
  std::vector<Comparison> comparisons_;
};

struct Expectation {
  std::filesystem::path recipe;  // its identity, so that any spelling of the name finds it
  ServerCondition server;
  std::vector<std::string> violates;
  std::string place;  // its file and line, or its flag
};

// `recipes` are the items of the lists whose recipes it may speak of. `folder` is where the scenario lies.
std::vector<Expectation> read_expect(const Value& table, const Value::List& recipes, const Workload& workload,
                                     const std::filesystem::path& folder);

// The first that applies, or null.
const Expectation* expectation_for(const std::vector<Expectation>& expectations, const RecipeSource& recipe,
                                   const redis::ServerInfo& server);

}  // namespace lockstep::scenario
