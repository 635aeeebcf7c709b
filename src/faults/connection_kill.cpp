#include "faults/injection.hpp"

namespace lockstep::faults {
namespace {

Task<> cut(Strike strike) {
  strike.begin((strike.site == Site::request ? "" : "the reply to ") + strike.command + " is lost");
  strike.connection->cut();
  // Calls that a library fails while it is still reconnecting are this fault's doing.
  if (strike.actor.reconnects()) co_await strike.stage.sleep_until_calm(strike.stage.rules.span());
  strike.end();
}

}  // namespace

FaultKind connection_kill() {
  return {.name = "connection-kill",
          .summary = "The connection dies before a command runs, or after it ran, so that the reply is lost",
          .sites = {Site::request, Site::reply},
.effects = {.disconnects = true, .cuts_connection = true},
          .strike = cut};
}

}  // namespace lockstep::faults
