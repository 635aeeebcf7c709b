#include "search/shrink_candidate.hpp"

#include <algorithm>

namespace lockstep::search {

ShrinkCandidate candidate_of(const TrialResult& trial_result, bool pinned, Duration hop) {
  ShrinkCandidate candidate{.pinned = pinned};
  for (const Asked& asked : trial_result.asked) {
    const Decision& decision = asked.decision;
    if (decision.topic == topics::start.name) {
      candidate.iterations.push_back({decision.label, std::max(asked.time, hop * (decision.value - 1))});
    } else if (decision.value != 0 && decision.nature != Nature::absence) {
      candidate.decisions.push_back(decision);
    }
    if (decision.nature != Nature::lag || decision.label != Label{decision.label.client, decision.label.call})
      continue;
    const auto iteration = std::ranges::find(candidate.iterations.rbegin(), candidate.iterations.rend(),
                                             decision.label, &ShrinkCandidate::Iteration::label);
    if (iteration != candidate.iterations.rend()) iteration->first_command = asked.time;
  }
  std::ranges::stable_sort(candidate.iterations, {}, &ShrinkCandidate::Iteration::start);
  return candidate;
}

Decisions decisions_of(const ShrinkCandidate& candidate, int slots, Duration hop) {
  Decisions decisions = candidate.decisions;
  std::vector<int> next_iteration(static_cast<std::size_t>(slots) + 1);
  const auto add = [&](int slot, int iteration, const Topic& topic, std::int64_t value) {
    if (value < INT32_MAX)
      decisions.push_back(
          {{slot, iteration}, std::string(topic.name), static_cast<int>(value), topic.nature});
  };
  for (const auto& [label, start, first_command] : candidate.iterations) {
    int& next = next_iteration.at(static_cast<std::size_t>(label.client));
    while (next < label.call) add(label.client, next++, topics::skip, 1);
    next = std::max(next, label.call + 1);
    if (candidate.pinned && start >= hop) add(label.client, label.call, topics::start, start / hop + 1);
  }
  for (int slot = 1; slot <= slots; ++slot)
    add(slot, next_iteration[static_cast<std::size_t>(slot)], topics::leave, 1);
  return decisions;
}

}  // namespace lockstep::search
