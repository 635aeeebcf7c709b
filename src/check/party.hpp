#pragma once

#include "base/names.hpp"
#include "check/check.hpp"
#include "check/containers.hpp"

namespace lockstep::inline check {

// What a check remembers of a call in case it turns out to be party to a violation.
struct Party {
  CallId call{};
  Process process{};
  Time started{};

  static Party of(const Event& event, const Complete& done) {
    return {done.call.id, event.process, done.started};
  }

  // Puts its commands in the violation's story.
  void show_in(Violation& violation) const {
    violation.since = std::min(violation.since, started);
    add_once(violation.calls, call);
  }

  // Also makes a fault on its client count towards tolerating the violation.
  void join(Violation& violation) const {
    show_in(violation);
    add_once(violation.processes, process);
  }
};

// A violation that is proved at `at`, and has no parties yet.
inline Violation violation_at(Time at, std::vector<Key> keys, std::string summary) {
  return {.summary = std::move(summary), .since = at, .at = at, .keys = std::move(keys)};
}

// Repeats go before the list grows, so that it is bounded by the clients and not by the calls.
inline void add_process(Violation& violation, Process process) {
  if (violation.processes.size() == violation.processes.capacity()) {
    sort_distinct(violation.processes);
    violation.processes.reserve(2 * violation.processes.size());
  }
  violation.processes.push_back(process);
}

// Sorts a violation's lists and drops repeats, once at the end, since thousands of calls may have joined.
inline Violation without_repeats(Violation violation) {
  sort_distinct(violation.processes);
  sort_distinct(violation.keys);
  sort_distinct(violation.calls);
  return violation;
}

}  // namespace lockstep::inline check
