#include "workloads/lua/usual_fix.hpp"

#include "check/symptoms.hpp"

namespace lockstep::inline workloads::in_lua {

std::string usual_fix(const Symptoms& seen) {
  if (seen.is({"no-stale-read"}) && seen.find("read", {"SET", "SETEX", "PSETEX"}) != nullptr)
    return "Let a reader fill the entry only under a lease that a write deletes, as cache/leased does.";
  if (seen.is({"no-lost-request"}) && !seen.faults.empty())
    return "A mark does not prove the effect; answer that such a request failed, as idempotency/record does.";
  if (!seen.is({"at-most-once", "same-answer"})) return "";
  if (seen.race)
    return seen.race->text() + "; claim the request's id in one step, as idempotency/record does.";
  if (seen.faults.empty()) return "";
  return "Keep the mark of an attempt whose outcome is unknown, and never run it again, as "
         "idempotency/record "
         "does.";
}

}  // namespace lockstep::inline workloads::in_lua
