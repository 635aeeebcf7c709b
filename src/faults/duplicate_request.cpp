#include "faults/injection.hpp"

namespace lockstep::inline faults {
namespace {

Task<> send_twice(Injection injection) {
  injection.bystanders.clear();
  injection.begin("");
  injection.connection->duplicate();
  injection.end();
  co_return;
}

}  // namespace

FaultKind duplicate_request() {
  return {.name = "duplicate-request",
          .summary = "A request that carries an idempotency key reaches two instances of a service at once",
          .sites = {Site::http},
          .needs_idempotence = true,
          .inject = send_twice};
}

}  // namespace lockstep::inline faults
