#pragma once

#include <fmt/format.h>

#include "check/check.hpp"
#include "history/rules.hpp"
#include "workloads/limiter/limiter.hpp"

// What the limiter's checks agree on.
namespace lockstep::inline workloads::limiter {

// The most that the contract admits at once.
inline std::int64_t limiter_capacity(const Rules& rules) {
  return rules[contract] == Contract::bucket && rules[burst] > 0 ? rules[burst] : rules[limit];
}

// No state of the limiter could admit it.
inline bool is_oversized(const Rules& rules, const Call& call) {
  return call.op == ops::allow && call.items.front().quantity > limiter_capacity(rules);
}

// How far the limiter's clock may be from the history's.
inline Duration clock_error(const Rules& rules) { return clock_slack + rules[resolution]; }

// What a bucket regains in that time.
inline double bucket_refill(const Rules& rules, Duration elapsed) {
  return static_cast<double>(elapsed.count()) * static_cast<double>(rules[limit]) /
         static_cast<double>(rules[window].count());
}

// The last instant up to `time` at which the server's clock was a multiple of the window.
inline Time aligned_window_start(const Header& header, Time time) {
  const Duration length = header.rules[window];
  const Duration into = (std::chrono::milliseconds(header.epoch_ms) % length + time) % length;
  return time - (into < Duration::zero() ? into + length : into);
}

// "the sliding contract (5 per 1s)".
inline std::string contract_text(const Rules& rules) {
  std::string terms = fmt::format("{} per {}", rules[limit], show_duration(rules[window]));
  if (rules[contract] == Contract::bucket) {
    terms = fmt::format("{} at once, refilled by {}", limiter_capacity(rules), terms);
  }
  if (rules[resolution] > Duration::zero()) {
    terms += ", on a clock that ticks every " + show_duration(rules[resolution]);
  }
  return fmt::format("the {} contract ({})", name_of(rules[contract]), terms);
}

inline Conclusion clock_too_coarse(const Rules& rules) {
  return Conclusion::gave_up("the clock is too coarse to judge " + contract_text(rules) +
                             "; use a longer window");
}

}  // namespace lockstep::inline workloads::limiter
