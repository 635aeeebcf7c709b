#pragma once

#include "support/written_history.hpp"

namespace lockstep::testing {

// On the keys "a" and "b". A limiter gets `limit` in each `window`.
inline Rules two_key_rules(const Schema* workload, Duration ttl, std::int64_t limit, Duration window) {
  const Rules rules{.schema = workload, .keys = {"a", "b"}, .ttl = ttl};
  return workload == &limiter::schema ? with(rules, limiter::limit, limit, limiter::window, window) : rules;
}

// The call that the workload may refuse. A cas expects the value 1.
inline Call request_in(const Schema* workload, std::int64_t subject, Key key = Key{0}) {
  if (workload == &cas_register::schema)
    return {.op = cas_register::ops::cas, .items = {{key}}, .subject = subject, .values = {0, 1}};
  return call(*std::ranges::find_if(workload->ops, [](Op op) { return op->success; }), subject, {{key}});
}

}  // namespace lockstep::testing
