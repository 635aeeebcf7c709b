#pragma once

#include <map>
#include <set>

#include "history/event.hpp"
#include "verdict/latency.hpp"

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
  std::int64_t successes = 0;  // of contenders, not of probes
  std::int64_t commands = 0;
  std::int64_t failed_tasks = 0;
  std::int64_t stalls = 0;
  bool interrupted = false;
  std::vector<std::string> doubts;
};

}  // namespace lockstep::inline verdict
