#include "faults/injection.hpp"

namespace lockstep::faults {
namespace {

Task<> crash(Strike strike) {
  strike.begin(strike.site == Site::request ? "before " + strike.command : "");
  strike.actor.crash();
  strike.end();
  co_return;
}

}  // namespace

FaultKind client_crash() {
  return {.name = "client-crash",
          .summary = "The client dies on the spot, and a new one replaces it",
          .sites = {Site::between_calls, Site::request, Site::reply, Site::section},
.effects = {.crashes_client = true},
          .strike = crash};
}

}  // namespace lockstep::faults
