#include "fault/strike.hpp"

namespace lockstep::faults {
namespace {

Task<> flush(Strike strike) {
  static const redis::Command command = {"SCRIPT", "FLUSH"};
  strike.begin_on({}, "");
  strike.passage->close();
  const redis::Reply reply = co_await strike.stage.world.control(command);
  strike.end(reply.is_error());
  strike.passage->open();
}

}  // namespace

FaultKind script_flush() {
  return {.name = "script-flush",
          .summary = "SCRIPT FLUSH empties the script cache, as a restart or failover does",
          .sites = {Site::between_calls, Site::request, Site::section},
          .felt_by_others = true,
          .strike = flush};
}

}  // namespace lockstep::faults
