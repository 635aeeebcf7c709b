#pragma once

#include <concepts>
#include <type_traits>

#include "history/event.hpp"

// The one list of what a history holds, from which writing, reading and hashing all follow. A visitor has:
//
//   required(name, field)
//   optional(name, field, usual)   left out of a line when it has its usual value, by default zero or empty
//   added(name, field)             optional, and hashed only when set, so that stored digests stay right
//   heading(field)                 shown as the line's `type` or `f`, and not inside `value`
//   declared(fields, values)       the numbers that a workload has named
//   unsaved(field)                 neither written nor hashed
//
// The structured bindings stop compiling when a struct gains a field that is not listed.
namespace lockstep::inline history::fields {

// `Kind`, const or not.
template <typename Given, typename Kind>
concept Is = std::same_as<std::remove_const_t<Given>, Kind>;

// The schema and its parameters are for the writer and the reader to add.
void list(auto& visit, Is<Rules> auto& rules) {
  auto& [schema, keys, ttl, verifies, simulated, of_service, lease, round_trip, grant_within, wait,
         parameters] = rules;
  visit.required("keys", keys);
  visit.required("ttl_ns", ttl);
  visit.optional("verifies", verifies);
  visit.optional("simulated", simulated);
  visit.optional("of_service", of_service);
  visit.optional("lease_ns", lease);
  visit.optional("round_trip_ns", round_trip);
  visit.optional("grant_within_ns", grant_within);
}

inline std::string member_name(const ParameterSpec& spec) {
  return std::string(spec.name) + (std::holds_alternative<Duration>(spec.fallback) ? "_ns" : "");
}

void list(auto& visit, Is<Item> auto& item) {
  auto& [key, quantity] = item;
  visit.required("key", key);
  visit.optional("quantity", quantity, std::int64_t{1});
}

void list(auto& visit, Is<Call> auto& call) {
  auto& [id, op, probe, items, subject, values, warm_up, late, wait, arguments] = call;
  visit.heading(op);
  visit.required("call", id);
  visit.optional("probe", probe);
  visit.optional("items", items);
  visit.optional("subject", subject);
  visit.declared(op->fields, values);
  visit.added("warm_up", warm_up);
  visit.added("late_ns", late);
  visit.added("wait_ns", wait);
  visit.added("arguments", arguments);
}

void list(auto& visit, Is<Invoke> auto& invoke) {
  auto& [call] = invoke;
  list(visit, call);
}

void list(auto& visit, Is<Complete> auto& complete) {
  auto& [call, started, outcome, cause, lingers, fence, lease, value, detail, slowed, answer] = complete;
  visit.heading(outcome);
  list(visit, call);
  visit.required("started", started);
  visit.optional("cause", cause);
  visit.optional("lingers", lingers);
  visit.optional("fence", fence);
  visit.optional("lease_ns", lease);
  visit.optional("result", value);
  visit.optional("detail", detail);
  visit.added("slowed_ns", slowed);
  visit.added("answer", answer);
}

void list(auto& visit, Is<Quiet> auto& quiet) {
  auto& [call] = quiet;
  visit.required("call", call);
}

void list(auto& visit, Is<Renewed> auto& renewed) {
  auto& [token, until] = renewed;
  visit.required("token", token);
  visit.required("until", until);
}

void list(auto& visit, Is<Lost> auto& lost) {
  auto& [token] = lost;
  visit.required("token", token);
}

void list(auto& /*visit*/, Is<Crashed> auto& /*crashed*/) { static_assert(std::is_empty_v<Crashed>); }

void list(auto& visit, Is<Note> auto& note) {
  auto& [spec, values] = note;
  visit.unsaved(spec);
  visit.declared(spec->fields, values);
}

void list(auto& visit, Is<Exchange> auto& exchange) {
  auto& [call, background, sent, words, reply, node] = exchange;
  visit.required("call", call);
  visit.optional("background", background);
  visit.required("sent", sent);
  visit.required("words", words);
  visit.required("reply", reply);
  visit.added("node", node);
}

void list(auto& visit, Is<Received> auto& received) {
  auto& [call, message] = received;
  visit.required("call", call);
  visit.required("message", message);
}

void list(auto& visit, Is<StoreAccess> auto& access) {
  auto& [call, background, kind, key, value] = access;
  visit.required("call", call);
  visit.optional("background", background);
  visit.required("kind", kind);
  visit.required("key", key);
  visit.optional("value", value);
}

void list(auto& visit, Is<TaskFailed> auto& failed) {
  auto& [call, cause, detail] = failed;
  visit.required("call", call);
  visit.required("cause", cause);
  visit.optional("detail", detail);
}

void list(auto& visit, Is<FaultStart> auto& start) {
  auto& [id, name, keys, detail, effects] = start;
  visit.heading(name);
  visit.required("start", id);
  visit.optional("keys", keys);
  visit.optional("detail", detail);
  visit.unsaved(effects);
}

void list(auto& visit, Is<FaultEnd> auto& end) {
  auto& [id, missed] = end;
  visit.required("end", id);
  visit.optional("missed", missed);
}

void list(auto& visit, Is<Stall> auto& stall) {
  auto& [since] = stall;
  visit.required("since", since);
}

void list(auto& visit, Is<PhaseChange> auto& change) {
  auto& [phase] = change;
  visit.required("phase", phase);
}

void list(auto& visit, Is<Probed> auto& probed) {
  auto& [keys, since, served] = probed;
  visit.required("keys", keys);
  visit.required("since", since);
  visit.required("served", served);
}

void list(auto& visit, Is<Reading> auto& reading) {
  auto& [offered, dropped, harness_busy, server_cpu] = reading;
  visit.optional("offered", offered);
  visit.optional("dropped", dropped);
  visit.optional("harness_busy_ns", harness_busy);
  visit.optional("server_cpu_ns", server_cpu);
}

void list(auto& /*visit*/, Is<Interruption> auto& /*stop*/) { static_assert(std::is_empty_v<Interruption>); }

void list(auto& visit, Is<Doubt> auto& doubt) {
  auto& [reason, voids_checks] = doubt;
  visit.required("reason", reason);
  visit.added("voids_checks", voids_checks);
}

}  // namespace lockstep::inline history::fields
