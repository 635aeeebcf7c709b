#include "faults/injection.hpp"

namespace lockstep::inline faults {
namespace {

Task<> freeze(Injection injection) {
  injection.actor.suspend();
  co_await injection.hold(&injection.actor.running, "");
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
