#pragma once

#include <cstddef>
#include <cstdint>

// What passes between a GuardedProcess and its reaper, over a packet socket that is the reaper's standard
// input. The order does not go on the command line, where `pkill -f lockstep` would match it.
namespace lockstep::inline os::reaper {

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
