#pragma once

#include <filesystem>

#include "report/result.hpp"

namespace lockstep {

// junit.xml: a suite for each run, with a case for the run itself, each check and each gate. `folder` is the
// report's.
std::string junit_xml(const std::vector<RunReport>& runs, const std::filesystem::path& folder);

}  // namespace lockstep
