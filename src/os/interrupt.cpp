#include "os/interrupt.hpp"

#include <atomic>
#include <chrono>
#include <csignal>

#include <unistd.h>

#include "os/sudden_exit.hpp"

namespace lockstep::inline os {
namespace {

using Clock = std::chrono::steady_clock;

// Leaves half of three seconds for the reports and the clean-up.
constexpr auto grace_period = std::chrono::milliseconds(1500);
constexpr unsigned seconds_to_sudden_end = 2;

std::atomic<bool> orderly_end_promised = false;
std::atomic<int> noted_signal = 0;
std::atomic<Clock::time_point> noted_at;

void note(int signal) {
  // `timeout` and its like send one signal twice: to the process, and to its group.
  constexpr auto echo_time = std::chrono::milliseconds(50);
  const auto now = Clock::now();
  if (noted_signal == 0) {
    noted_at = now;
    alarm(seconds_to_sudden_end);
  }
  const int first = noted_signal.exchange(signal);
  if (first == 0 || (first == signal && now - noted_at.load() < echo_time)) return;
  exit_from_signal_handler("\nlockstep: stopped at once by a second signal\n", false, 128 + signal);
}

void end_unless_promised(int /*signal*/) {
  if (noted_signal != 0 && !orderly_end_promised)
    exit_from_signal_handler("lockstep: interrupted\n", true, 128 + noted_signal);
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
  action.sa_handler = end_unless_promised;
  sigaction(SIGALRM, &action, nullptr);
}

void promise_orderly_end() { orderly_end_promised = true; }

int interrupt_signal() { return noted_signal.load(std::memory_order_relaxed); }

bool interrupt_overdue() { return noted_signal != 0 && Clock::now() - noted_at.load() > grace_period; }

}  // namespace lockstep::inline os
