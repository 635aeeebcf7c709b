#pragma once

#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <stop_token>

#include "base/time.hpp"

namespace lockstep::inline os {

// The user asked to stop: exit status 128 + the signal.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// From here on SIGINT, SIGTERM and SIGHUP are only noted, so that the run can end in order. A second one ends
// the process at once. So does the first, two seconds later, unless `promise_orderly_end` was called: until
// then there is nothing to lose, and the wait may be in a call that cannot be broken, such as a name lookup.
void catch_interrupts();
// There are now results to report, files to put in place, or keys to remove from the user's server.
void promise_orderly_end();
// The signal that was noted, or 0.
int interrupt_signal();

inline void stop_if_interrupted() {
  if (interrupt_signal() != 0) throw Interrupted("interrupted");
}

// Work under way gets a grace period after the signal. This says whether that is over.
bool interrupt_overdue();

inline void stop_if_overdue() {
  if (interrupt_overdue()) stop_if_interrupted();
}

// For a thread that works at intervals. False, at once, when it is asked to stop.
inline bool sleep_unless_stopped(const std::stop_token& stop, Duration duration) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any nobody_notifies;
  return !nobody_notifies.wait_for(lock, stop, duration, [&] { return stop.stop_requested(); });
}

}  // namespace lockstep::inline os
