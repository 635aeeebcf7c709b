#pragma once

#include <map>

#include "os/guarded_process.hpp"

namespace lockstep::inline os {

// An empty folder for a user's programs, which is removed however lockstep ends. Its path has no character
// that a shell, a URL or JSON would read as anything but itself.
class ScratchFolder {
 public:
  // Throws EnvironmentError, as do the rest.
  ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Notes what it holds now.
  void save();
  // Back to that, or else to empty. Files are rewritten in place, since a process may have them open.
  void restore() const;
  // Of the files that `save` would keep in memory.
  [[nodiscard]] std::uintmax_t size() const;

 private:
  std::filesystem::path path_;
  GuardedProcess guard_;
  std::map<std::filesystem::path, std::optional<std::string>> saved_;  // the bytes, of a regular file
};

}  // namespace lockstep::inline os
