#include "fault/strike.hpp"

namespace lockstep::faults {
namespace {

Task<> work_on(Strike strike) {
  strike.bystanders.clear();
  co_await strike.hold(strike.passage.get(), "");
}

}  // namespace

FaultKind overstay() {
  return {.name = "overstay",
          .summary = "The work outlasts the TTL while background tasks go on",
          .sites = {Site::section},
          .workloads = {Workload::lock, Workload::queue},
          .takes_duration = true,
          .variants = Strike::long_lengths,
          .strike = work_on};
}

}  // namespace lockstep::faults
