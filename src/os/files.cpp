#include "os/files.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <fmt/format.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "os/descriptor.hpp"

namespace lockstep::inline os {
namespace fs = std::filesystem;

InputFile::InputFile(const fs::path& path)
    : name_(path.string()), file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
  if (!file_) refuse();
}

std::size_t InputFile::read(std::span<char> block) {
  const std::size_t size = std::fread(block.data(), 1, block.size(), file_.get());
  if (std::ferror(file_.get()) != 0) refuse();
  return size;
}

void InputFile::refuse() const { throw InputError(fmt::format("cannot read {}: {}", name_, error_text())); }

std::string read_text_file(const fs::path& path, std::size_t largest) {
  InputFile file(path);
  std::string text;
  std::array<char, 16384> block{};
  while (const std::size_t size = file.read(block)) {
    if (text.size() + size > largest)
      throw InputError(
          fmt::format("cannot read {}: it is larger than {} MiB", path.string(), largest >> 20U));
    text.append(block.data(), size);
  }
  return text;
}

void write_file(const fs::path& path, std::string_view content) {
  write_file(path, [&](std::ostream& out) { out << content; });
}

void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  const fs::path draft = fmt::format("{}.{}{}", path.string(), getpid(), part_extension);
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

fs::path built_in_root() {
  const fs::path root = installation_root() / "share" / "lockstep";
  if (fs::exists(root)) return root;
  throw EnvironmentError(fmt::format("cannot find {}; link to lockstep rather than copy it", root.string()));
}

std::string read_built_in(const fs::path& relative) {
  try {
    return read_text_file(built_in_root() / relative);
  } catch (const InputError& error) {
    throw EnvironmentError(fmt::format("{}; build or install lockstep again", error.what()));
  }
}

}  // namespace lockstep::inline os
