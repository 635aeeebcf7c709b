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

  // Notes what it holds now. Only once.
  void save();
  // Back to that, or else to empty. Each file is the same one as before, since a process may have it open.
  void restore() const;
  // Of the files that `save` would keep in memory.
  [[nodiscard]] std::uintmax_t size() const;

 private:
  struct Saved {
    std::filesystem::path link;        // a second name, outside the folder, for all but a folder
    std::optional<std::string> bytes;  // of a regular file
  };

  std::filesystem::path path_;
  GuardedProcess guard_;
  std::map<std::filesystem::path, Saved> saved_;
};

}  // namespace lockstep::inline os
