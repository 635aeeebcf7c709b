#include "workload/plan.hpp"

#include <cmath>

#include "base/text.hpp"
#include "workload/workload.hpp"

namespace lockstep::inline workload {

namespace {

constexpr double fewest_default_calls = 12;
constexpr double most_default_calls = 400;
// A request costs a hundred times what a recipe's call does.
constexpr double fewest_calls_of_service = 5;
constexpr double most_calls_of_service = 30;

}  // namespace

// One pass, so that braces in the prefix stay as they are.
std::string key_name(std::string_view pattern, std::string_view prefix, std::int64_t index) {
  std::string name;
  while (!pattern.empty()) {
    if (take_prefix(pattern, "{n}")) {
      name += std::to_string(index);
    } else if (take_prefix(pattern, "{prefix}")) {
      name += prefix;
    } else {
      name += pattern.front();
      pattern.remove_prefix(1);
    }
  }
  return name;
}

int default_calls(const Settings& settings) {
  const double per_key = settings.workload->supply(settings.rules).usual_calls;
  const double calls =
      std::ceil(per_key * static_cast<double>(settings.rules.keys.size()) / settings.clients);
  if (settings.rules.of_service)
    return static_cast<int>(std::clamp(calls, fewest_calls_of_service, most_calls_of_service));
  return static_cast<int>(std::clamp(calls, fewest_default_calls, most_default_calls));
}

int fewest_calls(const Settings& settings) {
  const double supply = settings.workload->supply(settings.rules).most_served;
  return static_cast<int>(std::clamp(std::floor(supply / settings.clients) + 1, 2.0, most_default_calls));
}

}  // namespace lockstep::inline workload
