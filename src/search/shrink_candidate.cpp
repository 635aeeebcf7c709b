#include "search/shrink_candidate.hpp"

#include <algorithm>

namespace lockstep {

Sketch sketch_of(const Played& played, bool pinned, Duration hop) {
  Sketch sketch{.pinned = pinned};
  for (const Asked& asked : played.asked) {
    const Decision& decision = asked.decision;
    if (decision.topic == topics::start.name) {
      sketch.turns.push_back({decision.label, std::max(asked.time, hop * (decision.value - 1))});
    } else if (decision.value != 0 && decision.nature != Nature::absence) {
      sketch.decisions.push_back(decision);
    }
    if (decision.nature != Nature::lag || decision.label != Label{decision.label.client, decision.label.call})
      continue;
    const auto turn =
        std::ranges::find(sketch.turns.rbegin(), sketch.turns.rend(), decision.label, &Sketch::Turn::label);
    if (turn != sketch.turns.rend()) turn->first_command = asked.time;
  }
  std::ranges::stable_sort(sketch.turns, {}, &Sketch::Turn::start);
  return sketch;
}

Decisions decisions_of(const Sketch& sketch, int seats, Duration hop) {
  Decisions decisions = sketch.decisions;
  std::vector<int> next_turn(static_cast<std::size_t>(seats) + 1);
  const auto add = [&](int seat, int turn, const Topic& topic, std::int64_t value) {
    if (value < INT32_MAX)
      decisions.push_back({{seat, turn}, std::string(topic.name), static_cast<int>(value), topic.nature});
  };
  for (const auto& [label, start, first_command] : sketch.turns) {
    int& next = next_turn.at(static_cast<std::size_t>(label.client));
    while (next < label.call) add(label.client, next++, topics::skip, 1);
    next = std::max(next, label.call + 1);
    if (sketch.pinned && start >= hop) add(label.client, label.call, topics::start, start / hop + 1);
  }
  for (int seat = 1; seat <= seats; ++seat)
    add(seat, next_turn[static_cast<std::size_t>(seat)], topics::leave, 1);
  return decisions;
}

}  // namespace lockstep
