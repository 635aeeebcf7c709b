#pragma once

#include <map>
#include <string>
#include <vector>

namespace lockstep {

// Which checks decide a verdict, and what excuses them.
struct Policy {
  std::vector<std::string> required;
  // Those of `required` that the user named, for which `skipped` is inconclusive.
  std::vector<std::string> named;
  std::map<std::string, std::vector<std::string>, std::less<>> tolerate;  // check -> faults
};

}  // namespace lockstep
