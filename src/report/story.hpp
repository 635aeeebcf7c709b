#pragma once

#include <span>

#include "check/check.hpp"
#include "verdict/result.hpp"

namespace lockstep::report {

enum class StoryStyle : std::uint8_t {
  around,  // the violation's own calls, and what else changed its keys meanwhile
  whole,   // all that the contenders did up to it, for a trial that is shrunk
};

Story tell(std::span<const Event> events, const Violation& violation, StoryStyle style);

// On one line, with scripts and long arguments cut short.
std::string show_command(const std::vector<std::string>& words);

}  // namespace lockstep::report
