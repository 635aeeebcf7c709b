#pragma once

#include <filesystem>

#include "verdict/result.hpp"

namespace lockstep::report {

// summary.md, in GitHub's Markdown. `folder` is the report's. To stay within `most_bytes` it leaves out whole
// parts, the failures last, and says so; it is empty if not even the verdict fits.
std::string summary_markdown(const std::vector<RunReport>& runs, const std::filesystem::path& folder,
                             std::size_t most_bytes);

}  // namespace lockstep::report
