#include "base/interrupt.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <string_view>
#include <tuple>

#include <poll.h>
#include <unistd.h>

namespace lockstep {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<int> noted_signal = 0;
std::atomic<Clock::time_point> noted_at;

void note(int signal) {
  // `timeout` and its like send one signal twice: to the process, and to its group.
  constexpr auto echo_time = std::chrono::milliseconds(50);
  const auto now = Clock::now();
  if (noted_signal == 0) noted_at = now;
  const int first = noted_signal.exchange(signal);
  if (first == 0 || (first == signal && now - noted_at.load() < echo_time)) return;
  // Unless a pipe that nobody reads would keep us waiting.
  constexpr std::string_view message = "\nlockstep: stopped at once by a second signal\n";
  pollfd log{.fd = STDERR_FILENO, .events = POLLOUT};
  if (poll(&log, 1, 0) > 0) std::ignore = write(STDERR_FILENO, message.data(), message.size());
  _exit(128 + signal);
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = note;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // Under nohup a run is meant to outlast its terminal.
  struct sigaction inherited{};
  sigaction(SIGHUP, nullptr, &inherited);
  if (inherited.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

int interrupt_signal() { return noted_signal.load(std::memory_order_relaxed); }

}  // namespace lockstep
