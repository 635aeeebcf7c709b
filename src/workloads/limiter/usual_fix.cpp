#include "check/symptoms.hpp"
#include "workloads/limiter/limiter.hpp"

namespace lockstep::inline workloads::limiter {

std::string usual_fix(const Symptoms& seen) {
  if (!seen.is({"rate-bound", "progress", "no-false-refusal"})) return "";
  if (seen.race && seen.is({"rate-bound"}))
    return seen.race->text() + "; check and count in one script, as limiter/fixed-window does.";
  if (seen.under({"clock-skew"}))
    return "Take the time from the server's TIME, not from the client's clock, as limiter/bucket does.";
  if (seen.find("", {"INCR", "INCRBY"}) != nullptr && seen.find("", {"MULTI"}) == nullptr)
    return "Count, and set the expiry of a new counter only, in one script, as limiter/fixed-window does.";
  return "";
}

}  // namespace lockstep::inline workloads::limiter
