#pragma once

#include "report/spans.hpp"

namespace lockstep {

inline constexpr std::size_t most_lanes = 8;
inline constexpr std::size_t most_spans = 48;

// "picture" of reports/report.schema.json: a violation's damage, and swim lanes for a window around it.
std::string picture_json(const Scene& scene, Telling telling);

}  // namespace lockstep
