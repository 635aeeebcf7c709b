// Makes a folder and starts a program. When its owner hangs up, which the kernel does for an owner that was
// killed, it kills the program with all its descendants and removes the folder.
#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "os/descriptor.hpp"
#include "os/numbers_in.hpp"
#include "os/reaper/protocol.hpp"

namespace lockstep::inline os::reaper {
namespace {
namespace fs = std::filesystem;

constexpr int owner = STDIN_FILENO;

Order read_order() {
  std::string packet(largest_order, '\0');
  if (recv(owner, packet.data(), packet.size() - 1, 0) <= 0) return {};
  Order order;
  for (std::size_t at = 0; at < packet.size() && packet[at] != '\0';) {
    const std::string text = packet.c_str() + at + 1;
    const auto word = static_cast<Word>(packet[at]);
    if (word == Word::folder) order.folder = text;
    if (word == Word::argument) order.command.push_back(text);
    if (word == Word::variable) order.environment.push_back(text);
    if (word == Word::inherited_file) order.inherited_files.push_back(std::stoi(text));
    if (word == Word::directory) order.directory = text;
    if (word == Word::input) order.input = std::stoi(text);
    if (word == Word::output) order.output = std::stoi(text);
    at += text.size() + 2;
  }
  return order;
}

void tell(Report::Kind kind, int value = 0) {
  const Report report{kind, value};
  send(owner, &report, sizeof report, MSG_NOSIGNAL);
}

// Not everything that the owner has open is marked close-on-exec.
void close_stray_files(const Order& order) {
  std::vector<int> kept = order.inherited_files;
  for (const int stream : {order.input, order.output}) {
    if (fcntl(stream, F_SETFD, FD_CLOEXEC) == 0) kept.push_back(stream);
  }
  for (const int number : numbers_in("/proc/self/fd")) {
    if (number > STDERR_FILENO && std::ranges::count(kept, number) == 0) close(number);
  }
}

// In the child. Returns only if it fails.
void become_program(Order& order, pid_t reaper) {
  setpgid(0, 0);
  // Should the reaper itself be killed, the program goes too.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != reaper) return;
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const Descriptor log(
      open((order.folder / log_name).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!nothing || !log) return;
  if (!order.directory.empty() && chdir(order.directory.c_str()) != 0) return;
  dup2(order.input < 0 ? nothing.number() : order.input, STDIN_FILENO);
  dup2(order.output < 0 ? log.number() : order.output, STDOUT_FILENO);
  dup2(log.number(), STDERR_FILENO);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (std::string& variable : order.environment) putenv(variable.data());
  std::vector<char*> arguments(order.command.size() + 1);
  std::ranges::transform(order.command, arguments.begin(), [](std::string& word) { return word.data(); });
  execvp(arguments[0], arguments.data());
}

// The program's pid, or -1 with the cause in errno.
pid_t start(Order& order) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return -1;
  const Descriptor failures(ends[0]);
  const pid_t reaper = getpid();
  const pid_t program = fork();
  if (program == 0) {
    become_program(order, reaper);
    const int cause = errno;
    _exit(write(ends[1], &cause, sizeof cause) < 0 ? 126 : 127);
  }
  int cause = errno;
  close(ends[1]);
  if (program > 0 && read(failures.number(), &cause, sizeof cause) == 0) return program;
  errno = cause;
  return -1;
}

// Returns when the owner hangs up. The program is left unreaped, so that nobody else can get its pid.
void watch(pid_t program) {
  sigset_t child_signal;
  sigemptyset(&child_signal);
  sigaddset(&child_signal, SIGCHLD);
  const Descriptor signals(signalfd(-1, &child_signal, SFD_CLOEXEC));
  std::array<pollfd, 2> watched{
      {{.fd = owner, .events = POLLIN}, {.fd = signals.number(), .events = POLLIN}}};
  while (uninterrupted([&] { return poll(watched.data(), watched.size(), -1); }) > 0 &&
         watched[0].revents == 0) {
    signalfd_siginfo taken{};
    siginfo_t end{};
    if (read(signals.number(), &taken, sizeof taken) < 0) continue;
    // Orphans become our children, and in a long run their zombies would use up the pids.
    while (waitid(P_ALL, 0, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid != 0 &&
           end.si_pid != program)
      waitpid(end.si_pid, nullptr, 0);
    if (end.si_pid != program) continue;
    tell(Report::Kind::ended, end.si_code == CLD_EXITED ? end.si_status : -end.si_status);
    watched[1].fd = -1;
  }
}

bool is_our_child(pid_t process) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  const std::string wanted = "PPid:\t" + std::to_string(getpid());
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return line == wanted;
  }
  return false;
}

// Orphans become our children, so this also reaches what a wrapper script moved out of the process group.
void kill_descendants() {
  while (waitpid(-1, nullptr, WNOHANG) >= 0) {
    bool killed = false;
    for (const pid_t process : numbers_in("/proc")) {
      if (is_our_child(process) && kill(process, SIGKILL) == 0) killed = waitpid(process, nullptr, 0) > 0;
    }
    if (!killed) return;
  }
}

// It starts in a session of its own with every signal blocked.
int guard() {
  Order order = read_order();
  if (order.command.empty()) return EXIT_FAILURE;
  close_stray_files(order);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (mkdir(order.folder.c_str(), 0700) != 0) {
    tell(Report::Kind::no_folder, errno);
    return EXIT_FAILURE;
  }
  if (const pid_t program = start(order); program < 0) {
    tell(Report::Kind::no_program, errno);
  } else {
    // Or the owner would never see the program close them.
    for (const int stream : {order.input, order.output}) close(stream);
    tell(Report::Kind::started, program);
    watch(program);
    kill(-program, SIGKILL);
    // It may have left its group.
    if (kill(program, SIGKILL) == 0) waitpid(program, nullptr, 0);
  }
  kill_descendants();
  std::error_code error;
  fs::remove_all(order.folder, error);
  return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace
}  // namespace lockstep::inline os::reaper

int main() { return lockstep::reaper::guard(); }
