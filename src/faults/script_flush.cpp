#include "faults/injection.hpp"
#include "runtime/core/fleet.hpp"

namespace lockstep::faults {
namespace {

Task<> flush(Strike strike) {
  static const redis::Command command = {"SCRIPT", "FLUSH"};
  Fleet& fleet = strike.stage.world.fleet();
  if (fleet.outage.closed()) co_return;
  const Closure truce(fleet.truce);
  strike.begin_on({}, "");
  strike.passage->close();
  bool missed = true;
  for (const int node : fleet.primaries()) {
    const redis::Reply reply = co_await strike.stage.world.control(command, node);
    missed = missed && reply.is_error();
  }
  strike.end(missed);
  strike.passage->open();
}

}  // namespace

FaultKind script_flush() {
  return {.name = "script-flush",
          .summary = "SCRIPT FLUSH empties the script cache, as a restart or failover does",
          .sites = {Site::between_calls, Site::request, Site::section},
.effects = {.only_flushes_scripts = true},
          .felt_by_others = true,
          .strike = flush};
}

}  // namespace lockstep::faults
