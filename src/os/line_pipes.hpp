#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "os/guarded_process.hpp"

namespace lockstep::inline os {

// A child's standard input and output, as lines. Nothing here blocks.
class LinePipes {
 public:
  static constexpr std::size_t longest_line = std::size_t{1} << 20U;

  // Throws EnvironmentError.
  LinePipes();

  void send(std::string_view text);
  // Moves bytes both ways; false if there was nothing to read.
  bool pump();
  // The next line that `pump` has read, until the next `pump`.
  std::optional<std::string_view> next_line();
  // Once there is no next line: whether what has come of it is too long already.
  [[nodiscard]] bool overlong() const { return unread_.size() - line_start_ > longest_line; }
  [[nodiscard]] bool closed_by_child() const { return closed_; }

  // The child's ends, to be closed once it has them.
  Descriptor childs_input;
  Descriptor childs_output;
  // Ours.
  Descriptor to_child;
  Descriptor from_child;

 private:
  std::string unsent_;
  std::string unread_;
  std::size_t line_start_ = 0;
  bool closed_ = false;
};

// Starts a user's command on the pipes, and closes the child's ends of them. Without pipes it has no input,
// and its output goes to its log.
std::unique_ptr<GuardedProcess> start_in_shell(const std::string& command,
                                               const std::filesystem::path& folder,
                                               std::vector<std::string> environment, LinePipes* pipes);

std::uint64_t inode_of(const Descriptor& file);
// For a descriptor that could not be had, with the cause in errno.
[[noreturn]] void refuse_another_adapter();

// "LD_PRELOAD=...", for a library in lib/lockstep that is loaded before those of our own environment.
std::string preloading(const std::string& library);

}  // namespace lockstep::inline os
