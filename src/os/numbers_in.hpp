#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace lockstep::inline os {

// The entries of a folder under /proc whose names are numbers. Inline, since the reaper links no module.
inline std::vector<int> numbers_in(const std::filesystem::path& folder) {
  std::vector<int> numbers;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.find_first_not_of("0123456789") == std::string::npos) numbers.push_back(std::stoi(name));
  }
  return numbers;
}

}  // namespace lockstep::inline os
