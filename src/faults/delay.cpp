#include "faults/injection.hpp"

namespace lockstep::faults {
namespace {

Task<> hold_back(Strike strike) {
  const std::string what = (strike.site == Site::request ? ", of " : ", of the reply to ") + strike.command;
  co_await strike.hold(strike.passage.get(), what);
}

}  // namespace

FaultKind delay() {
  return {.name = "delay",
          .summary =
              "A request or reply is held; past the timeout the client gives up, and the request still runs",
          .sites = {Site::request, Site::reply},
.effects = {.costs_time = true},
          .takes_duration = true,
          .variants = Strike::lengths + 1,
          .last_variant_is_long = true,
          .strike = hold_back};
}

}  // namespace lockstep::faults
