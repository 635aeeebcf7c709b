#pragma once

#include <vector>

#include "support/workloads.hpp"

namespace lockstep::testing {

// The stored sample has the fields, notes and parameters of several workloads, so it needs a schema of its
// own.
inline const OpSpec sample_op{.name = "deduct", .code = 6, .fields = {{"user", 0}, {"expected", 1}}};
inline constexpr Parameter<int> sample_permits{6, "permits", 1};
inline constexpr Parameter<std::int64_t> sample_per_user{7, "per_user"};

inline const Schema& sample_schema() {
  static const Schema schema = [] {
    Schema mixed = limiter::schema;
    mixed.ops = {sample_op};
    mixed.notes = lock::schema.notes;
    mixed.parameters.insert(mixed.parameters.begin(), {declare(sample_permits, {.in_history = true}),
                                                       declare(sample_per_user, {.in_history = true})});
    return mixed;
  }();
  return schema;
}

// The trial of tests/stored/every-event-1.jsonl.
inline std::vector<Event> stored_events() {
  const Call call{CallId{1}, sample_op, true, {{Key{1}, 2}}, 3, {4, 5}};
  const std::vector<Event::Body> bodies{
      Invoke{call},
      Complete{call, Time(1), Outcome::info, Cause::timeout, true, 6, Duration(7), 8, "late"},
      Quiet{CallId{1}},
      Renewed{3, Time(9)},
      Lost{3},
      Crashed{},
      lock::CounterAccess{3, Key{1}, true, false, 10}.note(),
      Exchange{CallId{1}, true, Time(2), {"GET", "b"}, "nil"},
      Received{CallId{1}, "free"},
      TaskFailed{CallId{1}, Cause::server, "ERR"},
      FaultStart{FaultId{1}, "gc-pause", {Key{1}}, "31s"},
      FaultEnd{FaultId{1}, true},
      Stall{Time(3)},
      PhaseChange{Phase::settled},
      Probed{{Key{1}}, Time(4), true},
  };
  std::vector<Event> events;
  events.reserve(bodies.size());
  for (const auto& body : bodies) events.push_back({Time(events.size() + 1), Process{2}, body});
  return events;
}

// A coherent trial with every kind of event, in which no field has its default.
inline std::vector<Event> every_kind_of_event() {
  std::vector<Event> events = stored_events();
  Call& call = std::get<Invoke>(events[0].body).call;
  call.warm_up = true;
  call.late = Duration(11);
  call.wait = Duration(16);
  call.arguments = {R"({"seat":[1,"é"]})"};
  std::get<Complete>(events[1].body).answer = {"1.5"};
  std::get<Complete>(events[1].body).call = call;
  std::get<Complete>(events[1].body).slowed = Duration(17);
  std::get<Exchange>(events[7].body).node = 2;
  const std::vector<Event::Body> bodies{Reading{12, 13, Duration(14), Duration(15)}, Interruption{},
                                        Doubt{"unseen", true},
                                        StoreAccess{CallId{1}, true, StoreAccess::Kind::set, "row", "18"}};
  for (const auto& body : bodies) events.push_back({Time(events.size() + 1), Process{2}, body});
  return events;
}

}  // namespace lockstep::testing
