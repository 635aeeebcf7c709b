#pragma once
#include <span>

#include "check/check.hpp"
#include "check/picture.hpp"
#include "verdict/result.hpp"

namespace lockstep::report {

struct Told {
  Story story;
  std::string fix;     // Witness::fix
  bool whole = false;  // Scene::whole, as it was told
};

// Of a whole scene it tells all that the contenders did, if that fits. Otherwise it tells the violation's own
// calls, their causes, and some of what else changed its keys meanwhile.
Told tell_story(Scene scene, std::string_view check, const CheckSuite& suite);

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
