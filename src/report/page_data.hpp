#pragma once

#include <filesystem>
#include <string>

namespace lockstep::report {

// What the page draws (PageData in reports/js/types.d.ts), as JSON of at most `room` bytes that is safe
// inside a script element. What does not fit is left out, the least telling first, and counted. Throws
// InputError.
std::string page_data(const std::string& report_json, const std::filesystem::path& folder, std::size_t room);

}  // namespace lockstep::report
