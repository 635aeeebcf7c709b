#pragma once

#include <filesystem>

#include "workload/traits.hpp"

namespace lockstep::adapter {

// How to run an adapter, and what to tell it.
struct InitOptions {
  std::string name;  // as error messages name it
  std::string command;
  std::filesystem::path folder;
  const Rules& rules;
  const Option& options;
  std::string prefix;
  Duration timeout{};
  int clients = 1;
  int clients_per_process = 1;
  std::uint64_t seed = 0;
  bool skewable = false;  // its processes start with the library that sets their clocks

  [[nodiscard]] int processes() const { return (clients + clients_per_process - 1) / clients_per_process; }
};

}  // namespace lockstep::adapter
