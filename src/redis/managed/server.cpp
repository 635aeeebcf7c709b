#include "redis/managed/server.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>
#include <thread>

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/text.hpp"
#include "os/guarded_process.hpp"
#include "os/interrupt.hpp"
#include "redis/transport/socket.hpp"

namespace lockstep::redis {
namespace {
namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* socket_name = "socket";
constexpr const char* debug_option = "enable-debug-command";
// The server sizes tables by this at start.
constexpr rlim_t most_clients = 65'000;
constexpr rlim_t files_of_its_own = 32;
constexpr rlim_t most_memory_growth = rlim_t{2} << 30U;
// How long a server whose connections have broken may take to die.
constexpr Duration time_to_die = 2s;
constexpr const char* usual_advice =
    "Install Redis 6.2 or later (on Debian: apt-get install redis-server), or pass --server with the path of "
    "a redis-server or valkey-server";
constexpr const char* advice_on_limits =
    "Raise the limit on processes (`ulimit -u`) or on memory (`ulimit -v`)";

// The server raises its own soft limit to match.
std::string client_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::to_string(std::clamp(files.rlim_max, files_of_its_own + 1, most_clients + files_of_its_own) -
                        files_of_its_own);
}

// Only what every version knows, so that an old server lives to tell its version.
Command command_line(const ServerOptions& options, const fs::path& folder) {
  const std::string clients = client_limit();
  const std::vector<std::pair<std::string, std::string>> settings{
      {"port", "0"},
      {"unixsocket", folder / socket_name},
      {"dir", folder},
      {"daemonize", "no"},
      {"logfile", ""},
      {"loglevel", "warning"},
      {"save", ""},
      {"appendonly", "no"},
      {"maxclients", clients},
      {"tcp-backlog", clients},  // of the Unix socket too
      {"timeout", "0"},
      {"hz", "100"},
  };
  Command command{options.program};
  if (!options.sentinel_config.empty())
    command.insert(command.end(), {options.sentinel_config, "--sentinel"});
  for (const auto& [name, value] : settings) command.insert(command.end(), {"--" + name, value});
  command.insert(command.end(), options.arguments.begin(), options.arguments.end());
  return command;
}

// So that a runaway script ends the server and not the machine. Counting from the running server's size
// leaves wrappers and sanitizer builds, which reserve terabytes, unharmed. It is a safeguard that a run can
// do without, as it must when the server belongs to another user.
void limit_memory(int pid) {
  rlim_t pages = 0;
  rlimit limit{};
  std::ifstream(fmt::format("/proc/{}/statm", pid)) >> pages;
  if (pages == 0 || prlimit(pid, RLIMIT_AS, nullptr, &limit) != 0) return;
  limit.rlim_cur =
      std::min(limit.rlim_cur, (pages * static_cast<rlim_t>(getpagesize())) + most_memory_growth);
  prlimit(pid, RLIMIT_AS, &limit, nullptr);
}

// In a file with no name, since every account can read a command line.
Descriptor password_settings(const std::string& password) {
  Descriptor file = Descriptor(memfd_create("settings", MFD_CLOEXEC)).raised();
  const std::string text = fmt::format("requirepass {0}\nmasterauth {0}\n", password);
  if (!file || write(file.number(), text.data(), text.size()) != std::ssize(text))
    throw EnvironmentError(
        fmt::format("cannot hand a server its password: {}; see `ulimit -n`", error_text()));
  return file;
}

bool accepts_connections(const std::string& path) {
  try {
    const Socket socket(path, time_to_die);
    return true;
  } catch (const Unresponsive&) {
    return true;
  } catch (const Disconnected&) {
    return false;
  }
}

}  // namespace

struct Server::State {
  ServerOptions options;
  Descriptor settings;
  Command command;
  std::string socket_path;
  std::unique_ptr<GuardedProcess> first_process;  // after a restart; its reaper keeps the folder
  std::unique_ptr<GuardedProcess> process;
  std::atomic<bool> halted = false;  // by us
  ServerInfo info;
  int pid = 0;

  [[noreturn]] void fail(std::string_view what, std::string_view advice = usual_advice) const {
    // The log could not say so.
    std::error_code unknown;
    if (fs::space(fs::path(socket_path).parent_path(), unknown).available == 0)
      advice = "The disk of its temporary folder is full; make room, or set TMPDIR to a folder on another";
    const std::string part = options.part.empty() ? "" : " (" + options.part + ")";
    std::string message =
        fmt::format("the server \"{}\"{} {}. {}.", printable(options.program), part, what, advice);
    const auto log = process ? process->end_of_log() : std::vector<std::string>();
    if (!log.empty()) message += " Its log ends:\n    " + joined(log, "\n    ");
    throw EnvironmentError(message);
  }

  // Returns how the program ended, if it did so instead of answering.
  std::optional<std::string> start(const Command& more_arguments) {
    const fs::path folder = GuardedProcess::choose_folder(socket_name);
    socket_path = folder / socket_name;
    command = command_line(options, folder);
    command.insert(command.end(), more_arguments.begin(), more_arguments.end());
    return launch(folder, command);
  }

  std::optional<std::string> launch(const fs::path& folder, const Command& words) {
    try {
      process = std::make_unique<GuardedProcess>(
          GuardedProcess::Order{folder, words, options.environment, options.inherited_files});
    } catch (const std::system_error& error) {
      const bool scarce = error.code().value() == EAGAIN || error.code().value() == ENOMEM;
      fail("cannot be run: " + error.code().message(), scarce ? advice_on_limits : usual_advice);
    }
    const auto deadline = std::chrono::steady_clock::now() + options.patience;
    while (!greet(deadline - std::chrono::steady_clock::now())) {
      if (auto ending = process->ending(2ms)) return ending;
      stop_if_overdue();
      if (std::chrono::steady_clock::now() < deadline) continue;
      fail(fmt::format("did not answer within {}", show_duration(options.patience)),
           fmt::format("A wrapper script must pass its arguments on. {}", usual_advice));
    }
    return std::nullopt;
  }

  // Learns who the server is, if it answers yet.
  bool greet(Duration patience) {
    try {
      Socket socket(socket_path, patience);
      if (!options.password.empty()) socket.call({"AUTH", options.password});
      const Reply reply = socket.call({"INFO", "server"});
      const std::optional<ServerInfo> parsed = parse_server_info(reply.text);
      if (!parsed) fail("answered INFO with " + show(reply));
      // Other threads may read it during a restart.
      if (info.product.empty()) info = *parsed;
      if (info.is_too_old()) fail(fmt::format("is {}, which is too old", info.text()));
      pid = socket.peer_pid();
      // A crash report would push the cause out of the end of the log.
      socket.call({"CONFIG", "SET", "crash-log-enabled", "no"});
      return true;
    } catch (const InputError&) {
      fail("does not speak the Redis protocol");
    } catch (const Disconnected&) {
      return false;
    } catch (const Unresponsive&) {
      return false;
    }
  }

  [[nodiscard]] bool logged(std::string_view words) const {
    return contains_text(joined(process->end_of_log(), "\n"), words);
  }

  // On a server that ended while it started.
  [[nodiscard]] std::string_view advice() const {
    if (logged("already in use")) return "Another program took the port that was set aside for it; try again";
    if (logged("Can't initialize Background Jobs")) return advice_on_limits;
    return usual_advice;
  }
};

Server::Server(const ServerOptions& options) : state_(std::make_unique<State>()) {
  state_->options = options;
  if (!options.password.empty()) {
    state_->settings = password_settings(options.password);
    const int file = state_->settings.number();
    state_->options.inherited_files.push_back(file);
    Command& arguments = state_->options.arguments;
    arguments.insert(arguments.end(), {"--include", fmt::format("/proc/self/fd/{}", file)});
  }
  auto ending = state_->start({fmt::format("--{}", debug_option), "local"});
  // Before 7.0 the option is unknown, and DEBUG needs none.
  if (ending && state_->logged("Bad directive") && state_->logged(debug_option)) ending = state_->start({});
  if (ending) state_->fail(*ending + " before it answered", state_->advice());
  limit_memory(state_->pid);
}

Server::~Server() = default;

const std::string& Server::socket_path() const { return state_->socket_path; }

Endpoint Server::endpoint() const {
  return {.socket_path = socket_path(), .password = state_->options.password};
}

const ServerInfo& Server::info() const { return state_->info; }

int Server::pid() const { return state_->pid; }

void Server::fail(std::string_view what) const {
  state_->fail(what, "If the machine is very busy, try again; or else try another with --server");
}

fs::path Server::folder() const { return fs::path(state_->socket_path).parent_path(); }

void Server::freeze() {
  state_->halted = true;
  if (::kill(pid(), SIGSTOP) != 0) fail("cannot be stopped: " + error_text());
}

void Server::thaw() {
  ::kill(pid(), SIGCONT);
  state_->halted = false;
}

void Server::kill() {
  state_->halted = true;
  if (::kill(pid(), SIGKILL) != 0) fail("cannot be killed: " + error_text());
  // A wrapper script, and a child that writes a snapshot.
  ::kill(-state_->process->pid(), SIGKILL);
}

void Server::await_death() const {
  const auto deadline = std::chrono::steady_clock::now() + state_->options.patience;
  while (!state_->process->ending(time_to_die) || accepts_connections(socket_path())) {
    if (std::chrono::steady_clock::now() > deadline) fail("outlived SIGKILL");
    std::this_thread::sleep_for(1ms);
  }
}

void Server::restart(const Command& more_arguments) {
  if (!state_->first_process) state_->first_process = std::move(state_->process);
  state_->process.reset();
  Command command = state_->command;
  command.insert(command.end(), more_arguments.begin(), more_arguments.end());
  if (const auto ending = state_->launch(GuardedProcess::choose_folder(), command))
    state_->fail(*ending + " when it was restarted", state_->advice());
  limit_memory(pid());
  state_->halted = false;
}

void Server::check_alive() const {
  if (state_->halted) return;
  std::optional<std::string> ending;
  try {
    // Any reply will do, BUSY included.
    Socket(socket_path(), time_to_die).call({"PING"});
    return;
  } catch (const Unresponsive&) {
    ending = state_->process->ending(0s);
  } catch (const Disconnected&) {
    ending = state_->process->ending(time_to_die);
    // A server that is full hangs up too, but goes on listening.
    if (!ending && !accepts_connections(socket_path())) ending = "stopped listening";
  }
  if (!ending) return;
  state_->fail(
      *ending + " during the run",
      fmt::format("Check that no recipe shuts it down or takes more than {} GiB of its memory and that "
                  "nothing else kills it, or try another with --server",
                  most_memory_growth >> 30U));
}

}  // namespace lockstep::redis
