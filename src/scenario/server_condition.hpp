#pragma once

#include "redis/managed/server.hpp"
#include "scenario/value.hpp"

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

}  // namespace lockstep::scenario
