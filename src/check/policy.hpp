#pragma once

#include <map>
#include <string>
#include <vector>

namespace lockstep::inline check {

inline constexpr std::string_view refusals_check = "no-false-refusal";

// Which checks decide a verdict, and under which faults their violations are tolerated.
struct Policy {
  std::vector<std::string> required;
  // Those of `required` that the user named, for which `skipped` is inconclusive.
  std::vector<std::string> named;
  std::map<std::string, std::vector<std::string>, std::less<>> tolerate;  // check -> faults
  // `refusals_check` is required only by default, and its entry in `tolerate` is not the user's.
  bool refusals_tolerated_by_default = false;
};

}  // namespace lockstep::inline check
