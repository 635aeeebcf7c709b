#include "os/guarded_process.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <csignal>
#include <cstring>
#include <random>

#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/files.hpp"

namespace lockstep::inline os {
namespace {
using reaper::Report;

constexpr off_t log_bytes_shown = 3000;
// Node names an error first, and some twenty lines follow.
constexpr std::size_t log_lines_shown = 28;

std::string packet_of(const GuardedProcess::Order& order) {
  std::string packet;
  const auto add = [&](reaper::Word word, const std::string& text) {
    packet += static_cast<char>(word);
    packet += text;
    packet += '\0';
  };
  add(reaper::Word::folder, order.folder);
  for (const std::string& argument : order.command) add(reaper::Word::argument, argument);
  for (const std::string& variable : order.environment) add(reaper::Word::variable, variable);
  for (const int file : order.inherited_files) add(reaper::Word::inherited_file, std::to_string(file));
  add(reaper::Word::directory, order.directory);
  add(reaper::Word::input, std::to_string(order.input));
  add(reaper::Word::output, std::to_string(order.output));
  if (packet.size() >= reaper::largest_order)
    throw EnvironmentError("the server's command line is too long; check --server");
  return packet;
}

// posix_spawn, unlike fork, is safe while other threads run.
pid_t spawn_reaper(const Descriptor& channel, const std::vector<int>& inherited_files) {
  std::string name = "server-reaper";
  const std::filesystem::path program = helper_path(name);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, channel.number(), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  // A dup2 onto itself clears close-on-exec in this child alone.
  for (const int file : inherited_files) posix_spawn_file_actions_adddup2(&files, file, file);

  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = -1;
  const std::array<char*, 2> arguments{name.data(), nullptr};
  const int error = posix_spawn(&pid, program.c_str(), &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return pid;
  throw EnvironmentError(fmt::format("cannot start {}: {}{}", program.string(), error_text(error),
                                     error == ENOENT ? "; keep lockstep's bin/ and lib/ side by side" : ""));
}

// Nothing if the reaper is gone.
std::optional<Report> receive(const Descriptor& channel, int flags) {
  Report report;
  if (uninterrupted([&] { return recv(channel.number(), &report, sizeof report, flags); }) <= 0)
    return std::nullopt;
  return report;
}

}  // namespace

std::filesystem::path GuardedProcess::choose_folder(const std::string& socket_name) {
  namespace fs = std::filesystem;
  std::random_device random;
  const std::string name = fmt::format("lockstep-{:08x}{:08x}", random(), random());
  if (const char* preferred = std::getenv("TMPDIR"); preferred != nullptr) {
    std::error_code error;
    const fs::path parent = fs::absolute(preferred, error);
    const bool fits = (parent / name / socket_name).native().size() < sizeof sockaddr_un::sun_path;
    if (fits && fs::is_directory(parent, error) && access(parent.c_str(), W_OK | X_OK) == 0)
      return parent / name;
  }
  return fs::path("/tmp") / name;
}

// Delegating makes the destructor run if the body throws.
GuardedProcess::GuardedProcess(const Order& order) : GuardedProcess() {
  assert(!order.command.empty());
  const std::string packet = packet_of(order);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw EnvironmentError(fmt::format("cannot open a socket: {}; see `ulimit -n`", error_text()));
  channel_ = Descriptor(ends[0]);
  std::vector<int> files = order.inherited_files;
  for (const int stream : {order.input, order.output}) {
    if (stream >= 0) files.push_back(stream);
  }
  reaper_ = spawn_reaper(Descriptor(ends[1]), files);

  const bool sent =
      uninterrupted([&] { return send(channel_.number(), packet.data(), packet.size(), MSG_NOSIGNAL); }) > 0;
  const std::optional<Report> report = sent ? receive(channel_, 0) : std::nullopt;
  if (!report) throw EnvironmentError("the process that guards the server ended before it could start one");
  if (report->kind == Report::Kind::no_folder) {
    throw EnvironmentError(fmt::format("cannot create {}: {}; set TMPDIR to a writable folder",
                                       order.folder.string(), error_text(report->value)));
  }
  if (report->kind == Report::Kind::no_program)
    throw std::system_error(report->value, std::generic_category());
  folder_ = order.folder;
  program_ = report->value;
}

GuardedProcess::~GuardedProcess() {
  if (reaper_ < 0) return;
  dismiss();
  int status = 0;
  uninterrupted([&] { return waitpid(reaper_, &status, 0); });
  // Only a reaper that was killed leaves the folder, and what a wrapper script or a shell has started.
  if (WIFSIGNALED(status) && program_ > 0) kill(-program_, SIGKILL);
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

// Unlike close(), this hangs up even while a child that another thread is starting holds a copy.
void GuardedProcess::dismiss() const { shutdown(channel_.number(), SHUT_WR); }

bool GuardedProcess::gone() const {
  pollfd channel{.fd = channel_.number(), .events = POLLRDHUP};
  return uninterrupted([&] { return poll(&channel, 1, 0); }) > 0;
}

void GuardedProcess::trim_log() const {
  constexpr off_t kept = off_t{1} << 20U;
  const Descriptor log(open((folder_ / reaper::log_name).c_str(), O_WRONLY | O_CLOEXEC));
  if (!log) return;
  const off_t size = lseek(log.number(), 0, SEEK_END);
  if (size > kept) fallocate(log.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, size - kept);
}

std::optional<std::string> GuardedProcess::ending(Duration patience) const {
  pollfd channel{.fd = channel_.number(), .events = POLLIN};
  if (uninterrupted([&] { return poll(&channel, 1, static_cast<int>(whole_ms(patience))); }) <= 0)
    return std::nullopt;
  // Only peeked at, so that the next caller finds it too.
  const std::optional<Report> report = receive(channel_, MSG_PEEK);
  if (!report) return "was killed along with its reaper";
  if (report->value >= 0) return fmt::format("exited with status {}", report->value);
  return fmt::format("was killed by signal {} ({})", -report->value, strsignal(-report->value));
}

Descriptor GuardedProcess::open_log() const {
  return Descriptor(open((folder_ / reaper::log_name).c_str(), O_RDONLY | O_CLOEXEC));
}

std::vector<std::string> GuardedProcess::end_of_log() const { return last_lines(open_log()); }

std::vector<std::string> last_lines(const Descriptor& log) {
  // One bounded read, since the program may still be writing.
  std::string text(log_bytes_shown, '\0');
  const off_t first = std::max<off_t>(lseek(log.number(), 0, SEEK_END) - log_bytes_shown, 0);
  text.resize(
      static_cast<std::size_t>(std::max<ssize_t>(pread(log.number(), text.data(), text.size(), first), 0)));

  std::vector<std::string> lines;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    if (end > start) lines.push_back(printable(text.substr(start, end - start)));
    if (lines.size() > log_lines_shown) lines.erase(lines.begin());
    start = end + 1;
  }
  return lines;
}

}  // namespace lockstep::inline os
