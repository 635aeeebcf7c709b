#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace lockstep::inline os {

// The bytes of a file or a pipe. Throws InputError, naming the file.
class InputFile {
 public:
  // The standard input.
  InputFile() = default;
  explicit InputFile(const std::filesystem::path& path);

  // Fills the block, unless the input ends first. Returns how many bytes it holds.
  std::size_t read(std::span<char> block);

 private:
  [[noreturn]] void refuse() const;

  std::string name_ = "standard input";
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{stdin, [](std::FILE*) { return 0; }};
};

}  // namespace lockstep::inline os
