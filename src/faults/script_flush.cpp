#include "faults/injection.hpp"
#include "runtime/core/fleet.hpp"

namespace lockstep::inline faults {
namespace {

Task<> flush(Injection injection) {
  static const redis::Command command = {"SCRIPT", "FLUSH"};
  Fleet& fleet = injection.context.world.fleet();
  if (fleet.outage.closed()) co_return;
  const GateGuard no_outages(fleet.no_outages);
  injection.begin_on({}, "");
  const GateGuard held(*injection.passage);
  bool missed = true;
  for (const int node : fleet.primaries()) {
    const redis::Reply reply = co_await injection.context.world.control(command, node);
    missed = missed && reply.is_error();
  }
  injection.end(missed);
}

}  // namespace

FaultKind script_flush() {
  return {.name = "script-flush",
          .summary = "SCRIPT FLUSH empties the script cache, as a restart or failover does",
          .sites = {Site::between_calls, Site::request, Site::section},
          .effects = {.only_flushes_scripts = true},
          .felt_by_others = true,
          .inject = flush};
}

}  // namespace lockstep::inline faults
