#include "faults/injection.hpp"

namespace lockstep::inline faults {
namespace {

constexpr std::array offsets_in_time_scales = {2.0, -2.0, 1.125, -1.125, 0.75, -0.75, 0.25, -0.25};

Task<> skew(Injection injection) {
  const double factor = offsets_in_time_scales.at(static_cast<std::size_t>(injection.variant));
  const Duration offset =
      injection.spec.duration.value_or(scaled(injection.context.rules.time_scale(), factor));
  if (!injection.actor.skew(offset)) co_return;
  injection.begin(show_duration(std::chrono::abs(offset)) +
                  (offset < Duration::zero() ? " behind" : " ahead"));
}

}  // namespace

FaultKind clock_skew() {
  return {.name = "clock-skew",
          .summary = "The client's clock is off by up to twice the TTL or window, either way",
          .sites = {Site::birth},
          .effects = {.spares_calls = true, .skews_clock = true},
          .takes_duration = true,
          .variants = offsets_in_time_scales.size(),
          .inject = skew};
}

}  // namespace lockstep::inline faults
