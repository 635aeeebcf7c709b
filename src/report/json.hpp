#pragma once

#include "report/result.hpp"

namespace lockstep {

inline constexpr int report_format = 1;

// The text of report.json.
std::string report_json(const std::vector<RunReport>& runs);

}  // namespace lockstep
