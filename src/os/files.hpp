#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace lockstep::inline os {

inline constexpr std::size_t largest_source_file = std::size_t{4} << 20U;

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

// The bytes as they are saved. Throws InputError, naming the file and the cause.
std::string read_text_file(const std::filesystem::path& path, std::size_t largest = largest_source_file);

// Ends the name of a file that is not whole yet, or not yet in its place.
inline constexpr const char* part_extension = ".lockstep-part";

// Writes the file whole or not at all. Throws EnvironmentError.
void write_file(const std::filesystem::path& path, std::string_view content);
void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);

// The folder above the program's bin/, so that a build or an installed tree can be moved.
std::filesystem::path installation_root();
// The folder of the built-in lua/, scenarios/ and faults/.
std::filesystem::path built_in_root();
// A file in that folder. Throws EnvironmentError, since the installation is at fault.
std::string read_built_in(const std::filesystem::path& relative);

// One of lockstep's own helper programs or preloaded libraries.
inline std::filesystem::path helper_path(const std::string& name) {
  return installation_root() / "lib" / "lockstep" / name;
}

}  // namespace lockstep::inline os
