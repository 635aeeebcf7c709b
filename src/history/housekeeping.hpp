#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace lockstep::inline history {

// The command, named in capitals, sets a connection up or looks the servers over, and touches no data.
// No fault is injected at it, and no witness lists it.
inline bool is_housekeeping(std::string_view name) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"ASKING", "AUTH", "CLIENT", "CLUSTER", "COMMAND", "ECHO", "HELLO", "INFO", "PING", "QUIT", "READONLY",
       "READWRITE", "RESET", "ROLE", "SELECT", "SENTINEL"});
  return std::ranges::find(names, name) != names.end();
}

}  // namespace lockstep::inline history
