#pragma once

#include <filesystem>
#include <string>

namespace lockstep::report {

inline constexpr std::size_t largest_page = 4'900'000;

// The text of report.html, from that of report.json. `folder` is the report's, for the replay commands.
// Throws InputError if the text is no report, and EnvironmentError if the page's sources are not installed.
std::string report_html(const std::string& report_json, const std::filesystem::path& folder);

}  // namespace lockstep::report
