#pragma once

#include <optional>

#include "check/policy.hpp"
#include "history/rules.hpp"
#include "workload/workload.hpp"

namespace lockstep::recheck {

// What judging needs of a header's scenario. Another program may leave out any of it.
struct RecordedScenario {
  std::string name = "history";
  std::string recipe = "recorded";
  std::string mode = "live";
  std::uint64_t seed = 0;
  Policy policy;
  std::vector<std::string> faults;
  std::vector<std::string> named_faults;  // these must strike
};

// `place` is named in errors. Throws InputError.
RecordedScenario read_recorded_scenario(const Header& header, const std::string& place);
// The checks of --require, with no [tolerate].
Policy required_by_flag(const std::string& checks, const Workload& workload);

// A name that is none of lockstep's faults stays as it is.
std::string fault_meant(const std::string& typed);

}  // namespace lockstep::recheck
