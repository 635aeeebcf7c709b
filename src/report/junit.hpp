#pragma once

#include <filesystem>

#include "report/cases.hpp"

namespace lockstep::report {

// junit.xml: a suite for each run, with a case for the run itself, each check and each gate. `folder` is the
// report's.
std::string junit_xml(const std::vector<RunReport>& runs, const std::filesystem::path& folder);
// The same for one suite that is no run's.
std::string junit_xml(const Suite& suite, Duration elapsed);

}  // namespace lockstep::report
