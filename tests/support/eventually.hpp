#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace lockstep {

// Waits for up to a minute. It naps between looks, since the process that it waits for may need the core.
[[nodiscard]] inline bool eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace lockstep
