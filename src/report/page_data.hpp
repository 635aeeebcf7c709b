#pragma once

#include <filesystem>
#include <string>

namespace lockstep::report {

inline constexpr std::size_t largest_page = 4'900'000;

// The text of report.html, from that of report.json. `folder` is the report's, for the replay commands.
// Throws InputError if the text is no report, and EnvironmentError if the page's sources are not installed.
std::string report_html(const std::string& report_json, const std::filesystem::path& folder);

// What the page draws (PageData in reports/js/types.d.ts), as JSON of at most `room` bytes that is safe
// inside a script element. What does not fit is left out, the least telling first, and counted. Throws
// InputError.
std::string page_data(const std::string& report_json, const std::filesystem::path& folder, std::size_t room);

}  // namespace lockstep::report
