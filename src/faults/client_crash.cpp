#include "faults/injection.hpp"

namespace lockstep::inline faults {
namespace {

Task<> crash(Injection injection) {
  injection.begin(injection.place());
  injection.actor.crash();
  injection.end();
  co_return;
}

}  // namespace

FaultKind client_crash() {
  return {.name = "client-crash",
          .summary = "The client dies on the spot, and a new one replaces it",
          .sites = {Site::between_calls, Site::request, Site::reply, Site::section},
          .effects = {.crashes_client = true},
          .inject = crash};
}

}  // namespace lockstep::inline faults
