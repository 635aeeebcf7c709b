#include "lua/watchdog.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include "base/text.hpp"
#include "base/time.hpp"
#include "os/cpu.hpp"
#include "os/interrupt.hpp"
#include "os/sudden_exit.hpp"

namespace lockstep::lua {

Watchdog::Watchdog(std::string recipe) : recipe_(std::move(recipe)) {
  thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

clockid_t Watchdog::thread_clock() {
  clockid_t clock{};
  pthread_getcpuclockid(pthread_self(), &clock);
  return clock;
}

void Watchdog::watch(const std::stop_token& stop) const {
  // CPU time, so that a busy machine is not taken for a runaway recipe.
  constexpr int most_cpu_seconds = 10;
  constexpr Duration most_after_interrupt = std::chrono::seconds(1);
  std::uint64_t last_crossings = 0;
  Duration since{};
  while (sleep_unless_stopped(stop, std::chrono::milliseconds(500))) {
    const std::uint64_t crossings = crossings_.load(std::memory_order_acquire);
    const Duration used = cpu_time(cpu_clock_.load(std::memory_order_relaxed));
    if (crossings % 2 == 0 || crossings != last_crossings) since = used;
    last_crossings = crossings;
    if (interrupt_overdue() && used - since > most_after_interrupt) {
      exit_suddenly(fmt::format("interrupted while {} was in a Lua function that cannot be stopped",
                                printable(recipe_)),
                    128 + interrupt_signal());
    }
    if (used - since < std::chrono::seconds(most_cpu_seconds)) continue;
    exit_suddenly(fmt::format("{}: stopped after {} s of computing without a command or a sleep; look for an "
                              "endless loop, or a pattern that backtracks",
                              printable(recipe_), most_cpu_seconds),
                  2);
  }
}

}  // namespace lockstep::lua
