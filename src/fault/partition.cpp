#include "fault/strike.hpp"

namespace lockstep::faults {
namespace {

Task<> cut_off(Strike strike) { co_await strike.hold(&strike.actor.way_to(strike.node), ""); }

}  // namespace

FaultKind partition() {
  return {.name = "partition",
          .summary = "A client cannot reach the server for a while",
          .sites = {Site::between_calls, Site::request, Site::reply, Site::section},
          .takes_duration = true,
          .variants = Strike::lengths,
          .strike = cut_off};
}

}  // namespace lockstep::faults
