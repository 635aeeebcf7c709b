#pragma once
#include "check/picture.hpp"

namespace lockstep::report {

inline constexpr std::size_t most_lanes = 8;
inline constexpr std::size_t most_spans = 48;

// "picture" of reports/report.schema.json: a violation's damage, and swim lanes for a window around it.
std::string picture_json(const Scene& scene, const CheckKind& check);

// What was going on, up to the violation, that bears on it; and the releases that
// follow.
Picture picture_of(const Scene& scene);

}  // namespace lockstep::report
