#include "base/files.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <fmt/core.h>
#include <unistd.h>

#include "base/errors.hpp"

namespace lockstep {
namespace fs = std::filesystem;

std::string read_text_file(const fs::path& path, std::size_t largest) {
  const auto refusal = [&](std::string_view cause) {
    return InputError(fmt::format("cannot read {}: {}", path.string(), cause));
  };
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw refusal("it is a folder");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw refusal(std::generic_category().message(errno));

  std::string text;
  std::array<char, 16384> block{};
  while (file.read(block.data(), block.size()) || file.gcount() > 0) {
    text.append(block.data(), static_cast<std::size_t>(file.gcount()));
    if (text.size() > largest) throw refusal(fmt::format("it is larger than {} MiB", largest >> 20U));
  }
  if (file.bad()) throw refusal(std::generic_category().message(errno));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw refusal("it is UTF-16; save it as UTF-8");
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

void write_file(const fs::path& path, std::string_view content) {
  write_file(path, [&](std::ostream& out) { out << content; });
}

void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  const fs::path draft = fmt::format("{}.{}.part", path.string(), getpid());
  std::ofstream file(draft, std::ios::binary);
  write(file);
  file.close();
  std::error_code error;
  if (file) {
    fs::rename(draft, path, error);
  } else {
    error.assign(errno, std::generic_category());
  }
  if (!error) return;
  std::error_code ignored;
  fs::remove(draft, ignored);
  throw EnvironmentError(fmt::format("cannot write {}: {}", path.string(), error.message()));
}

fs::path installation_root() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

fs::path built_in_root() { return installation_root() / "share" / "lockstep"; }

}  // namespace lockstep
