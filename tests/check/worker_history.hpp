#pragma once

#include "every_order.hpp"
#include "history/reported.hpp"

namespace lockstep::testing::orders {

inline Note report_of(const NoteSpec& kind, std::int64_t task = 1, std::int64_t until_ms = 0) {
  return Reported{&kind, task, Key{0}, CallId{1}, std::chrono::milliseconds(until_ms)}.note();
}

// Client 2 has a worker, and client 1 has put task 1. The TTL is 100 ms.
inline WrittenHistory with_worker() {
  WrittenHistory h({.schema = &queue::schema, .keys = {"q", "other"}, .ttl = 100ms});
  return h.invoke(0, 2, call(queue::ops::consume)).ok(0, 2).invoke(0, 1, call(queue::ops::put, 1)).ok(1, 1);
}

inline NamedCounts counts_of(const WrittenHistory& written) {
  const std::function<void(Violation)> ignore = [](const Violation&) {};
  const auto check = queue::task_bounds().make({written.header, ignore});
  for (const Event& event : written.events) check->feed(event);
  NamedCounts counts;
  check->add_counts(counts);
  return counts;
}

}  // namespace lockstep::testing::orders
