#include "base/interrupt.hpp"

#include <atomic>
#include <csignal>

#include <unistd.h>

namespace lockstep {
namespace {

std::atomic<int> noted_signal = 0;

void note(int signal) {
  if (noted_signal.exchange(signal) != 0) _exit(128 + signal);
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = note;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
}

int interrupt_signal() { return noted_signal.load(std::memory_order_relaxed); }

}  // namespace lockstep
