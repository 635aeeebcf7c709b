#include "faults/injection.hpp"

namespace lockstep::faults {
namespace {

constexpr std::array offsets_in_spans = {2.0, -2.0, 1.125, -1.125, 0.75, -0.75, 0.25, -0.25};

Task<> skew(Strike strike) {
  const double spans = offsets_in_spans.at(static_cast<std::size_t>(strike.variant));
  const Duration offset = strike.spec.duration.value_or(scaled(strike.stage.rules.span(), spans));
  if (!strike.actor.skew(offset)) co_return;
  strike.begin(show_duration(std::chrono::abs(offset)) + (offset < Duration::zero() ? " behind" : " ahead"));
}

}  // namespace

FaultKind clock_skew() {
  return {.name = "clock-skew",
          .summary = "The client's clock is off by up to twice the TTL or window, either way",
          .sites = {Site::birth},
.effects = {.spares_calls = true, .skews_clock = true},
          .takes_duration = true,
          .variants = offsets_in_spans.size(),
          .strike = skew};
}

}  // namespace lockstep::faults
