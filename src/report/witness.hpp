#pragma once
#include <span>

#include "check/check.hpp"
#include "check/picture.hpp"
#include "verdict/result.hpp"

namespace lockstep::report {

enum class StoryStyle : std::uint8_t {
  around,  // the violation's own calls, and what else changed its keys meanwhile
  whole,   // all that the contenders did up to it, for a trial that is shrunk
};

Story tell(std::span<const Event> events, const Violation& violation, StoryStyle style);

// On one line, with scripts and long arguments cut short.
std::string show_command(const std::vector<std::string>& words);

inline constexpr std::size_t most_lanes = 8;
inline constexpr std::size_t most_spans = 48;

// "picture" of reports/report.schema.json: a violation's damage, and swim lanes for a window around it.
std::string picture_json(const Scene& scene, const CheckKind& check);

// What was going on, up to the violation, that bears on it; and the releases that
// follow.
Picture picture_of(const Scene& scene);

}  // namespace lockstep::report
