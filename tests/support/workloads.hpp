#pragma once

#include "workloads/limiter/limiter.hpp"
#include "workloads/lock/lock.hpp"
#include "workloads/queue/queue.hpp"
#include "workloads/register/register.hpp"
#include "workloads/stock/stock.hpp"
#include "workloads/table.hpp"

// The built-in workloads, which tests and benchmarks may name.
namespace lockstep {

inline const CheckSuite& checks_of(const Header& header) { return workload_of(*header.rules.schema).checks; }

// As in `with(rules, limiter::limit, 5, limiter::window, 1s)`.
template <typename Type>
Rules with(Rules rules, const Parameter<Type>& parameter, std::type_identity_t<Type> value,
           const auto&... more) {
  rules.parameters.set(parameter, value);
  if constexpr (sizeof...(more) > 0) return with(std::move(rules), more...);
  return rules;
}

// Gives a fault's start the effects that go with its name, as a run does.
inline void add_effects(Event::Body& body) {
  auto* start = std::get_if<FaultStart>(&body);
  if (start == nullptr) return;
  if (const FaultKind* kind = find_fault(start->name)) start->effects = kind->effects;
}

}  // namespace lockstep
