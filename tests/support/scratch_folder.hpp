#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

#include "os/files.hpp"

namespace lockstep {

// A test's own folder. It is under /tmp whatever TMPDIR says, so that a socket's path fits in it.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = "/tmp/scratch-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Writes an executable shell script, and returns its path.
  [[nodiscard]] std::string script(const std::string& body) const {
    const std::filesystem::path file = path_ / "my script";
    write_file(file, "#!/bin/sh\n" + body + "\n");
    std::filesystem::permissions(file, std::filesystem::perms::owner_all);
    return file;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace lockstep
