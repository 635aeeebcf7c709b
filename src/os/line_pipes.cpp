#include "os/line_pipes.hpp"

#include <array>
#include <map>
#include <mutex>

#include <fmt/format.h>
#include <sys/stat.h>

#include "base/errors.hpp"
#include "os/files.hpp"

namespace lockstep::inline os {
namespace {

void open_pipe(Descriptor& out, Descriptor& in) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) refuse_another_adapter();
  out = Descriptor(ends[0]).raised();
  in = Descriptor(ends[1]).raised();
  if (!out || !in) refuse_another_adapter();
}

}  // namespace

LinePipes::LinePipes() {
  open_pipe(childs_input, to_child);
  open_pipe(from_child, childs_output);
  for (const int pipe : {to_child.number(), from_child.number()}) fcntl(pipe, F_SETFL, O_NONBLOCK);
}

void LinePipes::send(std::string_view text) {
  unsent_ += text;
  if (unsent_.empty()) return;
  // A process that has stopped reading shows by its silence.
  const ssize_t sent = write(to_child.number(), unsent_.data(), unsent_.size());
  if (sent > 0) unsent_.erase(0, static_cast<std::size_t>(sent));
}

bool LinePipes::pump() {
  send("");
  unread_.erase(0, std::exchange(line_start_, 0));
  std::array<char, 16384> block;  // not cleared: that would cost more than the read
  const ssize_t size = read(from_child.number(), block.data(), block.size());
  closed_ = size == 0;
  if (size > 0) unread_.append(block.data(), static_cast<std::size_t>(size));
  return size > 0;
}

std::optional<std::string_view> LinePipes::next_line() {
  const std::string_view rest = std::string_view(unread_).substr(line_start_);
  const std::size_t end = rest.find('\n');
  if (end == std::string_view::npos) return std::nullopt;
  line_start_ += end + 1;
  return rest.substr(0, end);
}

std::unique_ptr<GuardedProcess> start_in_shell(const std::string& command,
                                               const std::filesystem::path& folder,
                                               std::vector<std::string> environment, LinePipes* pipes) {
  const Descriptor input = pipes == nullptr ? Descriptor() : std::move(pipes->childs_input);
  const Descriptor output = pipes == nullptr ? Descriptor() : std::move(pipes->childs_output);
  try {
    return std::make_unique<GuardedProcess>(GuardedProcess::Order{.folder = GuardedProcess::choose_folder(),
                                                                  .command = {"/bin/sh", "-c", command},
                                                                  .environment = std::move(environment),
                                                                  .directory = folder,
                                                                  .input = input.number(),
                                                                  .output = output.number()});
  } catch (const std::system_error& error) {
    throw EnvironmentError("cannot start a shell: " + error.code().message());
  }
}

std::uint64_t inode_of(const Descriptor& file) {
  struct stat status{};
  fstat(file.number(), &status);
  return status.st_ino;
}

void refuse_another_adapter() {
  throw EnvironmentError(fmt::format(
      "cannot start another adapter: {}; use fewer clients, raise clients_per_process, or raise `ulimit -n`",
      error_text()));
}

// By way of our own descriptor: launchers close those that they inherit, and LD_PRELOAD cannot hold a path
// with a space or a colon.
std::string preloading(const std::string& library) {
  static std::mutex mutex;
  static std::map<std::string, Descriptor> opened;
  const std::lock_guard lock(mutex);
  const std::filesystem::path path = helper_path(library);
  Descriptor& file = opened[library];
  if (!file) file = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file)
    throw EnvironmentError(
        fmt::format("cannot open {}; keep lockstep's bin/ and lib/ side by side", path.string()));
  const char* others = std::getenv("LD_PRELOAD");
  return fmt::format("LD_PRELOAD=/proc/{}/fd/{}{}{}", getpid(), file.number(), others == nullptr ? "" : ":",
                     others == nullptr ? "" : others);
}

}  // namespace lockstep::inline os
