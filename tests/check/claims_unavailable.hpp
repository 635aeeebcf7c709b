#pragma once

#include <set>

#include "support/written_history.hpp"

namespace lockstep::testing {

// Whether a call is a refusal. One that gave a reason is, if nothing had gone wrong by its end, and no
// command of another call could run at any instant of it.
inline bool claims_unavailable(const WrittenHistory& history, const Complete& asked) {
  if (asked.outcome != Outcome::fail) return false;
  if (asked.cause == Cause::none) return true;
  std::set<CallId> running;
  for (const Event& event : history.events) {
    if (event.as<FaultStart>() != nullptr || event.as<Crashed>() != nullptr) return false;
    if (const auto* invoke = event.as<Invoke>()) running.insert(invoke->call.id);
    if (const auto* quiet = event.as<Quiet>()) running.erase(quiet->call);
    if (const auto* done = event.as<Complete>()) {
      if (done->call.id == asked.call.id) break;
      if (done->outcome == Outcome::info) return false;
      if (!done->lingers) running.erase(done->call.id);
    }
    if (running.contains(asked.call.id) && running.size() > 1) return false;
  }
  return true;
}

}  // namespace lockstep::testing
