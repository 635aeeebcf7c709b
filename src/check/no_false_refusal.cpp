#include "check/no_false_refusal.hpp"

namespace lockstep::checks {
namespace {

std::unique_ptr<Check> for_workload(CheckContext context) {
  switch (context.header.rules.workload) {
    case Workload::lock:
      return lock_refusals(context);
    case Workload::stock:
      return stock_refusals(context);
    case Workload::limiter:
      return limiter_refusals(context);
    case Workload::cas_register:
      return register_refusals(context);
    case Workload::queue:
      break;
  }
  return queue_refusals(context);
}

}  // namespace

CheckKind no_false_refusal() {
  return {.name = "no-false-refusal",
          .summary = "Nothing is refused that was surely available during the whole call",
          .required_by_default = true,
          .may_lack_evidence = true,
          .make = for_workload};
}

}  // namespace lockstep::checks
