#include "faults/injection.hpp"

namespace lockstep::inline faults {
namespace {

Task<> abandon(Injection injection) {
  injection.bystanders.clear();
  injection.begin(injection.place());
  injection.actor.cancel();
  injection.end();
  co_return;
}

}  // namespace

FaultKind cancel() {
  return {.name = "cancel",
          .summary = "A call and the tasks that it spawned are abandoned midway; the client lives on",
          .sites = {Site::request, Site::reply},
          .effects = {.cancels_call = true},
          .foreground_only = true,
          .inject = abandon};
}

}  // namespace lockstep::inline faults
