#pragma once

#include <span>

#include "report/story.hpp"

namespace lockstep {

// One bar of a swim lane.
struct Span {
  enum class Kind : std::uint8_t { call, hold, lease, fault, mark };
  Kind kind{};
  Process process{};
  Time from{};
  Time to = never;  // `never`: it outlasts the events at hand
  std::string label;
  std::optional<Outcome> outcome;
  bool culprit = false;  // the violation names it, or the call that began it
};
constexpr auto names_of(Span::Kind) { return name_list("call", "hold", "lease", "fault", "mark"); }

// A violation, and the events around it. They may begin and end in the middle of a trial.
struct Scene {
  std::span<const Event> events;
  const Rules& rules;
  std::string_view check;
  const Violation& violation;
};

// What was going on, at some time from `from` to the violation, that bears on it; and the releases that
// follow.
std::vector<Span> spans_of(const Scene& scene, Time from, Telling telling);

}  // namespace lockstep
