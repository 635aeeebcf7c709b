#include "faults/injection.hpp"

namespace lockstep::faults {
namespace {

Task<> abandon(Strike strike) {
  strike.bystanders.clear();
  strike.begin(strike.site == Site::request ? "before " + strike.command : "");
  strike.actor.cancel();
  strike.end();
  co_return;
}

}  // namespace

FaultKind cancel() {
  return {.name = "cancel",
          .summary = "A call and the tasks that it spawned are abandoned midway; the client lives on",
          .sites = {Site::request, Site::reply},
.effects = {.cancels_call = true},
          .foreground_only = true,
          .strike = abandon};
}

}  // namespace lockstep::faults
