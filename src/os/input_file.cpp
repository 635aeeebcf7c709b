#include "os/input_file.hpp"

#include <cerrno>
#include <system_error>

#include <fmt/format.h>

#include "base/errors.hpp"

namespace lockstep::inline os {

InputFile::InputFile(const std::filesystem::path& path)
    : name_(path.string()), file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
  if (!file_) refuse();
}

std::size_t InputFile::read(std::span<char> block) {
  const std::size_t size = std::fread(block.data(), 1, block.size(), file_.get());
  if (std::ferror(file_.get()) != 0) refuse();
  return size;
}

void InputFile::refuse() const {
  throw InputError(fmt::format("cannot read {}: {}", name_, std::generic_category().message(errno)));
}

}  // namespace lockstep::inline os
