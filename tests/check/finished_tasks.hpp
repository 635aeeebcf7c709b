#pragma once

#include "every_order.hpp"

namespace lockstep::testing::orders {

// When the client finished the task of this claim, if its first try to do so ended ok within the claim.
inline std::optional<Time> finished_within(const WrittenHistory& written, const Span& claim) {
  for (std::size_t index = claim.end; index < written.events.size(); ++index) {
    const Event& event = written.events[index];
    const auto* done = event.as<Complete>();
    if (done == nullptr || event.process != written.events[claim.end].process) continue;
    if (done->call.op != queue::ops::finish || done->call.subject != claim.done.value) continue;
    const bool in_time = event.time + clock_slack < claim.done.started + written.header.rules.ttl;
    return done->outcome == Outcome::ok && in_time ? std::optional(event.time) : std::nullopt;
  }
  return std::nullopt;
}

// Tries every pair of claims.
inline bool finished_task_returns(const WrittenHistory& written) {
  const std::vector<Span> spans = spans_of(written);
  return std::ranges::any_of(spans, [&](const Span& first) {
    const std::optional<Time> finished = first.done.value ? finished_within(written, first) : std::nullopt;
    return finished && std::ranges::any_of(spans, [&](const Span& second) {
             return second.done.value == first.done.value && second.done.started > *finished;
           });
  });
}

}  // namespace lockstep::testing::orders
