#include "faults/injection.hpp"

namespace lockstep::faults {
namespace {

Task<> work_on(Strike strike) {
  strike.bystanders.clear();
  if (strike.variant >= Strike::long_lengths) strike.variant += Strike::many_spans - Strike::long_lengths;
  co_await strike.hold(strike.passage.get(), "");
}

}  // namespace

FaultKind overstay() {
  return {.name = "overstay",
          .summary = "The work outlasts the TTL while background tasks go on",
          .sites = {Site::section},
.effects = {.costs_time = true, .spares_calls = true},
          
          .takes_duration = true,
          .variants = Strike::long_lengths + 2,
          .last_variant_is_long = true,
          .strike = work_on};
}

}  // namespace lockstep::faults
