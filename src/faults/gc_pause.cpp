#include "faults/injection.hpp"

namespace lockstep::faults {
namespace {

Task<> freeze(Strike strike) {
  strike.actor.suspend();
  co_await strike.hold(&strike.actor.running, "");
  strike.actor.resume();
}

}  // namespace

FaultKind gc_pause() {
  return {.name = "gc-pause",
          .summary = "The client and all its background tasks freeze, for about the TTL or window",
          .sites = {Site::between_calls, Site::request, Site::reply, Site::section},
.effects = {.costs_time = true},
          .takes_duration = true,
          .variants = Strike::lengths,
          .strike = freeze};
}

}  // namespace lockstep::faults
