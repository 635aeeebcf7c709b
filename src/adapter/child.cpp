#include "adapter/child.hpp"

#include <array>
#include <csignal>
#include <cstdlib>

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "adapter/messages.hpp"
#include "base/files.hpp"

namespace lockstep::adapter {
namespace {

constexpr std::size_t longest_line = std::size_t{1} << 20U;
constexpr const char* clock_name = "lockstep-skew";

[[noreturn]] void refuse_files() {
  throw EnvironmentError(fmt::format(
      "cannot start another adapter: {}; use fewer clients, raise clients_per_process, or raise `ulimit -n`",
      redis::error_text()));
}

redis::Descriptor new_clock() {
  redis::Descriptor word(memfd_create(clock_name, MFD_CLOEXEC));
  if (!word || ftruncate(word.number(), sizeof(std::int64_t)) != 0) refuse_files();
  return word;
}

// By way of our own descriptors: launchers close those that they inherit, and LD_PRELOAD cannot hold a path
// with a space or a colon.
std::vector<std::string> environment_for(const redis::Descriptor& clock) {
  if (!clock) return {};
  const std::filesystem::path path = installation_root() / "lib" / "lockstep" / "clock_skew.so";
  static const redis::Descriptor library(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!library)
    throw EnvironmentError(
        fmt::format("cannot open {}; keep lockstep's bin/ and lib/ side by side", path.string()));
  std::string preload = fmt::format("LD_PRELOAD=/proc/{}/fd/{}", getpid(), library.number());
  if (const char* others = std::getenv("LD_PRELOAD")) preload += fmt::format(":{}", others);
  return {preload, fmt::format("LOCKSTEP_SKEW=/proc/{}/fd/{}", getpid(), clock.number())};
}

redis::GuardedProcess start(const Brief& brief, const redis::Descriptor& clock, int input, int output) {
  try {
    return redis::GuardedProcess({.folder = redis::GuardedProcess::choose_folder(),
                                  .command = {"/bin/sh", "-c", brief.command},
                                  .environment = environment_for(clock),
                                  .directory = brief.folder,
                                  .input = input,
                                  .output = output});
  } catch (const std::system_error& error) {
    throw EnvironmentError(
        fmt::format("cannot start a shell for {}: {}", brief.name, error.code().message()));
  }
}

}  // namespace

Child::Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) refuse_files();
  out = redis::Descriptor(ends[0]).raised();
  in = redis::Descriptor(ends[1]).raised();
  if (!out || !in) refuse_files();
}

Child::Child(World& world, const Brief& brief)
    : clock_(brief.skewable ? new_clock() : redis::Descriptor()),
      process(start(brief, clock_, input_.out.number(), output_.in.number())) {
  input_.out = redis::Descriptor();
  output_.in = redis::Descriptor();
  for (const int pipe : {input_.in.number(), output_.out.number()}) {
    fcntl(pipe, F_SETFL, O_NONBLOCK);
    watches_.push_back(world.watch(pipe, stirred));
  }
  watches_.push_back(world.watch(process.descriptor(), stirred));
}

void Child::send(std::string_view line) {
  unsent_ += line;
  if (unsent_.empty()) return;
  // A process that has stopped reading shows by its silence.
  const ssize_t sent = write(input_.in.number(), unsent_.data(), unsent_.size());
  if (sent > 0) unsent_.erase(0, static_cast<std::size_t>(sent));
}

bool Child::pump() {
  send("");
  unread_.erase(0, std::exchange(line_start_, 0));
  std::array<char, 16384> block;  // not cleared: that would cost more than the read
  const ssize_t size = read(output_.out.number(), block.data(), block.size());
  closed_ = size == 0;
  if (size > 0) unread_.append(block.data(), static_cast<std::size_t>(size));
  return size > 0;
}

std::optional<std::string_view> Child::next_line() {
  const std::string_view rest = std::string_view(unread_).substr(line_start_);
  const std::size_t end = rest.find('\n');
  if (end == std::string_view::npos) {
    if (rest.size() > longest_line) throw BadMessage("floods its output, with a line of over 1 MiB");
    return std::nullopt;
  }
  line_start_ += end + 1;
  return rest.substr(0, end);
}

bool Child::obeys_clock() const {
  struct stat pipe{};
  return clock_ && fstat(output_.out.number(), &pipe) == 0 && family.obeys_clock(pipe.st_ino, clock_name);
}

void Child::set_clock(Duration offset) const {
  const std::int64_t word = offset.count();
  if (pwrite(clock_.number(), &word, sizeof word, 0) < 0)
    throw EnvironmentError("cannot set an adapter's clock: " + redis::error_text());
}

void Child::kill() {
  ::kill(-process.pid(), SIGKILL);
  family.signal(SIGKILL);
  family = Family();
  process.dismiss();
}

}  // namespace lockstep::adapter
