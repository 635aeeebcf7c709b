#include "scenario/keys.hpp"

#include "workloads/table.hpp"

namespace lockstep::scenario {

std::string key_meant(const Value& table, std::string_view typed) {
  const std::string path = table.path + '.';
  if (path.starts_with("options.") || path.starts_with("recipes.options.") || path == "expect.")
    return std::string(typed);
  std::string key = plain_name(typed);
  if (path != "tolerate." || find_check(key) == nullptr) std::ranges::replace(key, '-', '_');
  return key;
}

}  // namespace lockstep::scenario
