#pragma once

#include <atomic>
#include <ctime>
#include <string>
#include <thread>

namespace lockstep::lua {

// The last resort against a recipe that never returns from a library function, such as a pattern that
// backtracks for ever. Lua cannot be interrupted there, so this ends the process, with exit status 2.
class Watchdog {
 public:
  explicit Watchdog(std::string recipe);

  // Called on entering Lua and on leaving it.
  void toggle() {
    cpu_clock_.store(thread_clock(), std::memory_order_relaxed);
    crossings_.store(crossings_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

 private:
  static clockid_t thread_clock();
  void watch(const std::stop_token& stop) const;

  std::string recipe_;
  std::atomic<clockid_t> cpu_clock_ = thread_clock();  // of the thread that last ran the Lua
  std::atomic<std::uint64_t> crossings_ = 0;
  std::jthread thread_;
};

}  // namespace lockstep::lua
