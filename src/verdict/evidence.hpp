#pragma once

#include <map>
#include <set>

#include "check/judge.hpp"
#include "history/event.hpp"
#include "verdict/latency.hpp"
#include "workload/settings.hpp"
#include "workload/workload.hpp"

namespace lockstep::inline verdict {

// The counts of a history. The harness's own calls, and `setup`, are no calls here.
struct Tally {
  void feed(const Event& event);
  void absorb(const Tally& other);
  [[nodiscard]] std::int64_t calls(Outcome outcome) const { return by_outcome.at(number(outcome)); }

  std::array<std::int64_t, 3> by_outcome{};
  std::map<std::string, std::int64_t> reasons;          // of `false, "reason"`
  std::map<Cause, std::int64_t> unknown;                // the `info` calls, by cause
  std::map<std::string, std::int64_t> errors;           // that ended a call or a background task
  std::map<std::string, Latency, std::less<>> latency;  // by operation
  std::set<std::string, std::less<>> succeeded;
  NamedCounts counts;          // that the checks kept
  std::int64_t successes = 0;  // of contenders, not of probes
  std::int64_t commands = 0;
  std::int64_t failed_tasks = 0;
  std::int64_t stalls = 0;
  bool interrupted = false;
  std::vector<std::string> doubts;
};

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
