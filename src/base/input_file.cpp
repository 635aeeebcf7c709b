#include "base/input_file.hpp"

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "base/interrupt.hpp"

namespace lockstep {
namespace {

constexpr std::chrono::seconds silent_wait_for_writer(3);
constexpr int nap_ms = 50;

[[noreturn]] void refuse_by_errno() { throw Unreadable(std::generic_category().message(errno)); }

// Whether there is something to read, or a writer has come and gone.
bool is_ready_soon(int descriptor) {
  pollfd wanted{.fd = descriptor, .events = POLLIN, .revents = 0};
  if (poll(&wanted, 1, nap_ms) > 0) return true;
  stop_if_interrupted();
  return false;
}

}  // namespace

void Unreadable::blame(const std::string& name) const {
  throw InputError(fmt::format("cannot read {}: {}", name, what()));
}

// Without O_NONBLOCK, opening a named pipe that nobody writes to would never return.
InputFile::InputFile(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)), owned_(true) {
  if (descriptor_ < 0) refuse_by_errno();
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) return;
  is_pipe_ = S_ISFIFO(status.st_mode);
  writer_seen_ = !is_pipe_;
  if (S_ISREG(status.st_mode)) known_size_ = static_cast<std::size_t>(status.st_size);
}

InputFile::~InputFile() {
  if (owned_) close(descriptor_);
}

std::size_t InputFile::read(std::span<char> block) {
  auto time_to_tell = std::chrono::steady_clock::now() + silent_wait_for_writer;
  std::size_t filled = 0;
  while (filled < block.size()) {
    const bool ready = is_ready_soon(descriptor_);
    if (!ready && writer_seen_) continue;
    const ssize_t size = ::read(descriptor_, &block[filled], block.size() - filled);
    // A pipe without a writer reads as ended, and one with a silent writer as "try again".
    writer_seen_ = ready || size != 0;
    if (size > 0) {
      filled += static_cast<std::size_t>(size);
    } else if (size < 0) {
      if (errno == EISDIR) throw Unreadable("it is a folder");
      if (errno != EAGAIN && errno != EINTR) refuse_by_errno();
    } else if (ready) {
      break;
    } else if (std::chrono::steady_clock::now() > time_to_tell) {
      std::fputs("lockstep: waiting at a named pipe; nothing has opened it for writing yet\n", stderr);
      time_to_tell = std::chrono::steady_clock::time_point::max();
    }
  }
  return filled;
}

std::string InputFile::read_all(std::size_t largest) {
  const auto refuse_above_largest = [&](std::size_t size) {
    if (size > largest) throw Unreadable(fmt::format("it is larger than {} MiB", largest >> 20U));
  };
  refuse_above_largest(known_size_);
  std::string bytes;
  bytes.reserve(known_size_);
  std::array<char, 16384> block{};
  for (std::size_t size = block.size(); size == block.size();) {
    size = read(block);
    refuse_above_largest(bytes.size() + size);
    bytes.append(block.data(), size);
  }
  if (bytes.empty() && is_pipe_)
    throw Unreadable("it is a pipe that is empty, or was read before; save it to a file");
  return bytes;
}

}  // namespace lockstep
