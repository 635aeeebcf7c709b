#pragma once

#include "check/judge.hpp"
#include "report/result.hpp"

namespace lockstep {

// All that decides a run's verdict.
struct Evidence {
  Workload workload{};
  std::vector<Findings> findings;
  std::int64_t successes = 0;
  bool demand_exceeded = false;
  std::vector<std::string> gaps;  // further reasons why a run without violations proves nothing
};

// Fills in the report's checks, without witnesses, and its verdict and reasons.
void decide(const Evidence& evidence, const Policy& policy,
            const std::optional<std::vector<std::string>>& expected, RunReport& report);

}  // namespace lockstep
