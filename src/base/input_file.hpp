#pragma once

#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>

namespace lockstep {

// Why an input cannot be read. Whoever knows its name adds that.
class Unreadable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  // Throws the InputError that names the file.
  [[noreturn]] void blame(const std::string& name) const;
};

// A file, a pipe or a device. Throws Unreadable, and Interrupted while it waits for a pipe.
class InputFile {
 public:
  // The standard input.
  InputFile() = default;
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  // Fills the block, unless the input ends first. Returns how many bytes it holds.
  std::size_t read(std::span<char> block);
  // All that is left, if that is no more than `largest`.
  std::string read_all(std::size_t largest);

 private:
  int descriptor_ = 0;
  bool owned_ = false;
  bool is_pipe_ = false;
  bool writer_seen_ = true;
  std::size_t known_size_ = 0;
};

}  // namespace lockstep
