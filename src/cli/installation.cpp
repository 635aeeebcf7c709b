#include "cli/installation.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "os/files.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_installation(const fs::path& file, std::string_view cause) {
  throw EnvironmentError(
      fmt::format("the installation is damaged: {}: {}. Build or install lockstep again. To move it, keep "
                  "bin/, lib/ and share/ side by side, or link to the program rather than copy it",
                  file.string(), cause));
}

void require(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0 || access(file.c_str(), R_OK) != 0)
    refuse_installation(file, std::generic_category().message(errno));
  if (S_ISREG(status.st_mode) && status.st_size == 0) refuse_installation(file, "it is empty");
}

}  // namespace

void check_installation() {
  const fs::path root = installation_root();
  const fs::path manifest = built_in_root() / "manifest";
  require(manifest);
  std::ifstream names(manifest);
  for (std::string name; std::getline(names, name);) require(root / name);
}

}  // namespace lockstep
