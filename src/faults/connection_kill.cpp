#include "faults/injection.hpp"

namespace lockstep::inline faults {
namespace {

Task<> cut(Injection injection) {
  injection.begin((injection.site == Site::request ? "" : "the reply to ") + injection.command + " is lost");
  injection.connection->cut();
  // Calls that a library fails while it is still reconnecting are this fault's doing.
  if (injection.actor.reconnects())
    co_await injection.context.sleep_until_recovery(injection.context.rules.time_scale());
  injection.end();
}

}  // namespace

FaultKind connection_kill() {
  return {.name = "connection-kill",
          .summary = "The connection dies before a command runs, or after it ran, so that the reply is lost",
          .sites = {Site::request, Site::reply},
          .effects = {.disconnects = true, .cuts_connection = true},
          .inject = cut};
}

}  // namespace lockstep::inline faults
