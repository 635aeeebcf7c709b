#pragma once

#include "check/judge.hpp"
#include "verdict/tally.hpp"
#include "workload/threshold.hpp"
#include "workload/workload.hpp"

namespace lockstep::inline verdict {

// What a run must show in order to pass.
struct Terms {
  const Workload* workload = nullptr;
  Policy policy;
  std::optional<std::vector<std::string>> expected;  // the checks that must be violated, if [expect] applies
  std::vector<Threshold> thresholds;
  std::vector<std::string> operations;  // each must succeed at least once
};

// What trials showed. It adds up, over trials and over shards.
struct Evidence {
  struct Injections {
    std::string fault;
    std::int64_t count = 0;
    std::string complaint;  // if it must be injected: what to say if it never was
  };

  // Adds trials other than ours. Returns the checks whose example is now theirs.
  std::vector<std::string_view> absorb(const Evidence& other);

  std::int64_t trials = 0;
  std::uint64_t digest = 0;
  std::vector<Findings> findings;
  Tally tally;
  bool demand_exceeded = false;
  std::vector<Injections> injections;  // by the scenario's faults
  std::vector<std::string> gaps;       // further reasons why a run without violations proves nothing
};

}  // namespace lockstep::inline verdict
