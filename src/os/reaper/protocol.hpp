#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

// What passes between a GuardedProcess and its reaper, over a packet socket that is the reaper's standard
// input. The order does not go on the command line, where `pkill -f lockstep` would match it.
namespace lockstep::inline os::reaper {

struct Order {
  std::filesystem::path folder;  // must not exist yet
  std::vector<std::string> command;
  std::vector<std::string> environment;
  std::vector<int> inherited_files;
  std::filesystem::path directory;  // in which it runs; empty: ours
  int input = -1;                   // its standard input; by default, nothing
  int output = -1;                  // its standard output; by default, the log
};

// The order is one packet of words. Each opens with one of these and ends with a zero byte.
enum class Word : char {
  folder = 'd',
  argument = 'a',
  variable = 'v',
  inherited_file = 'f',
  directory = 'w',
  input = 'i',
  output = 'o'
};
inline constexpr std::size_t largest_order = 65536;

// Where the program's output goes, in its folder.
inline constexpr const char* log_name = "log";

// One of the first three answers the order; `ended` may follow `started`.
struct Report {
  enum class Kind : std::uint8_t { no_folder, no_program, started, ended };
  Kind kind = Kind::ended;
  int value = 0;  // errno, errno, the program's pid, and the exit status or minus the signal
};

}  // namespace lockstep::inline os::reaper
