#include "base/text.hpp"
#include "faults/injection.hpp"
#include "runtime/core/fleet.hpp"

namespace lockstep::inline faults {
namespace {

// The first variant is to outlast a service's own lock. Where that would take too long, the lock ends early.
std::string shorten_locks(Injection& injection) {
  if (injection.variant != 0 || injection.spec.duration || injection.length() > injection.context.own_lock)
    return "";
  const std::vector<std::string> keys = injection.actor.expire_locks();
  if (keys.empty()) return "";
  // Past the timeout, so that a retry finds the lock free.
  injection.variant = Injection::lengths;
  return ", as if long enough for " + listed(keys) + " to expire";
}

Task<> freeze(Injection injection) {
  injection.actor.suspend();
  const std::string detail = shorten_locks(injection);
  // Or the retry would be paused too, and the two would never overlap.
  std::optional<GateGuard> alone;
  if (!detail.empty()) alone.emplace(injection.context.no_faults);
  co_await injection.hold(&injection.actor.running, injection.place(", ") + detail);
  alone.reset();
  injection.actor.resume();
}

}  // namespace

FaultKind gc_pause() {
  return {.name = "gc-pause",
          .summary = "The client and all its background tasks freeze, for about the TTL or window",
          .sites = {Site::between_calls, Site::request, Site::reply, Site::section},
          .effects = {.costs_time = true, .freezes_client = true},
          .takes_duration = true,
          .variants = Injection::lengths,
          .inject = freeze};
}

}  // namespace lockstep::inline faults
