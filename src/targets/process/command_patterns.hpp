#pragma once

#include <map>

#include "runtime/core/point.hpp"

namespace lockstep::adapter {

// Empty if the command has none.
std::string_view first_key(const redis::Command& command);
// "idem:order7" gives "idem:*".
std::string without_numbers(std::string_view key);

// Numbers the patterns of a service's commands. They live as long as this does.
class CommandPatterns {
 public:
  CommandPattern of(const std::string& name, const redis::Command& command);

 private:
  std::map<std::string, int> numbers_;
};

}  // namespace lockstep::adapter
