#include "targets/process/declared_server.hpp"

#include <array>
#include <csignal>

#include <fmt/format.h>
#include <poll.h>
#include <pwd.h>
#include <sys/stat.h>

#include "base/text.hpp"
#include "os/interrupt.hpp"
#include "os/line_pipes.hpp"
#include "os/loopback.hpp"
#include "targets/process/launch.hpp"

namespace lockstep::adapter {
namespace {

using namespace std::chrono_literals;

constexpr Duration between_looks = 25ms;
constexpr Duration between_ready_commands = 100ms;
constexpr Duration time_to_stop = 2s;
constexpr std::string_view too_early = "before it was ready; its command must stay in the foreground";

std::string indented(const std::vector<std::string>& lines) { return "\n  " + joined(lines, "\n  "); }

}  // namespace

DeclaredServer::DeclaredServer(ServerSpec spec, std::filesystem::path folder)
    : spec_(std::move(spec)),
      folder_(std::move(folder)),
      reserved_(spec_.port ? std::nullopt : std::optional<Port>(false)),
      port_(reserved_ ? reserved_->number() : spec_.port.value_or(0)),
      values_{{"port", std::to_string(port_)}, {"dir", scratch_.path().string()}} {
  if (spec_.port && is_port_taken(port_)) {
    throw InputError(fmt::format(
        "the server `{}` needs the port {}, which is taken; lockstep sends traffic only to servers that it "
        "started, so stop what listens there, or use {{port}}",
        name(), port_));
  }
  process_ = start(as_its_user(spec_.command.fill(values_)));
  try {
    await_ready();
    if (const auto failure =
            spec_.setup ? failure_of(*spec_.setup, Clock::now() + spec_.start_timeout) : std::nullopt)
      refuse("could not be set up: `setup` " + *failure);
  } catch (...) {
    stop();
    throw;
  }
}

// A server that is only killed may leave shared memory behind, as PostgreSQL does.
void DeclaredServer::stop() const {
  if (process_->ending(0s)) return;
  kill(-process_->pid(), SIGTERM);
  pollfd ended{.fd = process_->descriptor(), .events = POLLIN};
  poll(&ended, 1, static_cast<int>(whole_ms(time_to_stop)));
}

std::string DeclaredServer::as_its_user(const std::string& command) const {
  if (spec_.user.empty() || geteuid() != 0) return command;
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 16384> texts{};
  getpwnam_r(spec_.user.c_str(), &account, texts.data(), texts.size(), &found);
  if (found == nullptr) {
    throw InputError(printable(
        fmt::format("the server `{}` is to run as \"{}\", but there is no such user", name(), spec_.user)));
  }
  const std::filesystem::path& own = scratch_.path();
  if (chmod(own.c_str(), S_IRWXU) != 0 || chown(own.c_str(), account.pw_uid, account.pw_gid) != 0 ||
      chmod(own.parent_path().c_str(), S_IRWXU | S_IXGRP | S_IXOTH) != 0) {
    throw EnvironmentError(
        fmt::format("cannot give the folder of the server `{}` to its user: {}", name(), error_text()));
  }
  return fmt::format("exec setpriv --reuid {} --regid {} --init-groups --pdeathsig keep /bin/sh -c {}",
                     account.pw_uid, account.pw_gid, shell_word(command));
}

std::unique_ptr<GuardedProcess> DeclaredServer::start(const std::string& command) const {
  return start_in_shell(command, folder_, environment_of(spec_.environment, values_), nullptr);
}

bool DeclaredServer::takes_connections() const {
  const Descriptor socket = connect_to_loopback(port_);
  pollfd connected{.fd = socket.number(), .events = POLLOUT};
  return poll(&connected, 1, static_cast<int>(whole_ms(between_looks))) > 0 && connected.revents == POLLOUT;
}

std::optional<std::string> DeclaredServer::failure_of(const Template& command,
                                                      Clock::time_point deadline) const {
  const std::unique_ptr<GuardedProcess> process = start(command.fill(values_));
  std::optional<std::string> ending = process->ending(between_looks);
  for (; !ending && Clock::now() < deadline; ending = process->ending(between_looks)) {
    stop_if_interrupted();
    check_alive(too_early);
    process->trim_log();
  }
  if (ending == "exited with status 0") return std::nullopt;
  const std::vector<std::string> output = process->end_of_log();
  return ending.value_or("did not end in time") + (output.empty() ? "" : ", and printed:" + indented(output));
}

void DeclaredServer::await_ready() const {
  const Clock::time_point deadline = Clock::now() + spec_.start_timeout;
  std::string why = fmt::format("nothing listens on 127.0.0.1:{}", port_);
  for (bool listens = false, failed = false; Clock::now() < deadline;) {
    stop_if_interrupted();
    process_->trim_log();
    if (process_->ending(listens ? between_ready_commands : between_looks)) check_alive(too_early);
    listens = listens || takes_connections();
    if (!listens) continue;
    const auto failure = spec_.ready ? failure_of(*spec_.ready, deadline) : std::nullopt;
    if (!failure) return;
    // An attempt that the deadline cut short says less than the one before it.
    if (!std::exchange(failed, true) || Clock::now() < deadline) why = "`ready` " + *failure;
  }
  refuse(
      fmt::format("is not ready after {}, its `start_timeout`: {}", show_duration(spec_.start_timeout), why));
}

void DeclaredServer::check_alive(std::string_view when) const {
  if (const auto ending = process_->ending(0s)) refuse(fmt::format("{} {}", *ending, when));
}

void DeclaredServer::refuse(const std::string& problem) const {
  const std::vector<std::string> log = process_->end_of_log();
  throw InputError(fmt::format("the server `{}` {}\n{}", name(), problem,
                               log.empty() ? "Its log is empty." : "The end of its log:" + indented(log)));
}

}  // namespace lockstep::adapter
