#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "base/time.hpp"

namespace lockstep::inline base {

// For a thread that works at intervals. False, at once, when it is asked to stop.
inline bool sleep_unless_stopped(const std::stop_token& stop, Duration duration) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any nobody_notifies;
  return !nobody_notifies.wait_for(lock, stop, duration, [&] { return stop.stop_requested(); });
}

}  // namespace lockstep::inline base
