#include "faults/injection.hpp"

namespace lockstep::inline faults {
namespace {

Task<> lose_response(Injection injection) {
  injection.bystanders.clear();
  injection.begin("");
  injection.connection->cut();
  injection.end();
  co_return;
}

}  // namespace

FaultKind lost_response() {
  return {.name = "lost-response",
          .summary = "A service serves a request, and its response never reaches the client",
          .sites = {Site::http},
          .inject = lose_response};
}

}  // namespace lockstep::inline faults
