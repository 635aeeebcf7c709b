#pragma once

#include <filesystem>

#include "verdict/result.hpp"

namespace lockstep::report {

// A check, a gate or a run itself, as a test case of a CI system.
struct Case {
  enum class State : std::uint8_t {
    passed,
    tolerated,  // violated, but tolerated, expected, known or not required
    failed,
    inconclusive,
    skipped,
  };
  std::string name;
  State state{};
  std::string message;  // sentences, on one line; empty only for a check that held
  std::string detail;   // lines for a fixed-width font: the story, and how to replay it
};

// One run's cases, its own first. Some case has failed if the run has, and some is inconclusive if the run
// is.
struct Suite {
  std::string scenario;
  std::string subject;  // the recipe, and what tells it from the other runs of a scenario of that name
  std::vector<Case> cases;
};

// A suite for each run, in order. All their text is printable, and valid in XML. `folder` is the report's.
std::vector<Suite> suites_of(const std::vector<RunReport>& runs, const std::filesystem::path& folder);

// As printable(), and it also spells out the little that a CI system would choke or act on.
std::string inert(std::string_view bytes, bool keep_line_feeds = false);

}  // namespace lockstep::report
