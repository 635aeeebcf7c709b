#pragma once

#include <span>

#include "check/check.hpp"

namespace lockstep {

struct StoryLine {
  enum class Kind : std::uint8_t { command, fault, note };
  Kind kind{};
  Time time{};
  Process process{};
  std::string op;  // the function that sent a command
  std::string text;
  std::string reply;
  int repeats = 1;
};
constexpr auto names_of(StoryLine::Kind) { return name_list("command", "fault", "note"); }

// The commands and faults that led to a violation.
struct Story {
  std::vector<StoryLine> lines;
  int omitted = 0;  // lines left out for length
  // In a history of Jepsen's, "line" or "entry": its times count these, and its processes are the file's own.
  std::string unit;

  [[nodiscard]] int count(StoryLine::Kind kind) const;
};

enum class Telling : std::uint8_t {
  around,  // the violation's own calls, and what else changed its keys meanwhile
  whole,   // all that the contenders did up to it, for a trial that is shrunk
};

Story tell(std::span<const Event> events, const Violation& violation, Telling telling);

// On one line, with scripts and long arguments cut short.
std::string show_command(const std::vector<std::string>& words);

}  // namespace lockstep
