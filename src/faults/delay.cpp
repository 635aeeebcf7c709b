#include "faults/injection.hpp"

namespace lockstep::inline faults {
namespace {

Task<> hold_back(Injection injection) {
  const std::string what =
      (injection.site == Site::request ? ", of " : ", of the reply to ") + injection.command;
  co_await injection.hold(injection.passage.get(), what);
}

}  // namespace

FaultKind delay() {
  return {.name = "delay",
          .summary =
              "A request or reply is held; past the timeout the client gives up, and the request still runs",
          .sites = {Site::request, Site::reply},
          .effects = {.costs_time = true},
          .takes_duration = true,
          .variants = Injection::lengths + 1,
          .last_variant_is_long = true,
          .inject = hold_back};
}

}  // namespace lockstep::inline faults
