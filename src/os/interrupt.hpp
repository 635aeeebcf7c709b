#pragma once

#include <stdexcept>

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

}  // namespace lockstep::inline os
