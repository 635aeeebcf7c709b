#include "faults/injection.hpp"

namespace lockstep::inline faults {
namespace {

Task<> work_on(Injection injection) {
  injection.bystanders.clear();
  if (injection.variant >= Injection::long_lengths)
    injection.variant += Injection::first_very_long - Injection::long_lengths;
  co_await injection.hold(injection.passage.get(), "");
}

}  // namespace

FaultKind overstay() {
  return {.name = "overstay",
          .summary = "The work outlasts the TTL while background tasks go on",
          .sites = {Site::section},
          .effects = {.costs_time = true, .spares_calls = true},

          .takes_duration = true,
          .variants = Injection::long_lengths + 2,
          .last_variant_is_long = true,
          .inject = work_on};
}

}  // namespace lockstep::inline faults
