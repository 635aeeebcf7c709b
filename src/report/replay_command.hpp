#pragma once

#include <filesystem>

#include "base/text.hpp"

namespace lockstep::report {

// What to type in order to replay a witness. `folder` is the report's, and `replay` is relative to it.
inline std::string replay_command(const std::filesystem::path& folder, const std::string& replay) {
  const std::string file = (folder / replay).string();
  // It must not pass for a flag.
  return "lockstep replay " + printable(shell_word(file.starts_with('-') ? "./" + file : file));
}

}  // namespace lockstep::report
