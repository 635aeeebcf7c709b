#pragma once

#include <stdexcept>

namespace lockstep {

// The user asked to stop: exit status 128 + the signal.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// From here on SIGINT, SIGTERM and SIGHUP are only noted, so that the run can end in order. A second one ends
// the process at once.
void catch_interrupts();
// The signal that was noted, or 0.
int interrupt_signal();

inline void stop_if_interrupted() {
  if (interrupt_signal() != 0) throw Interrupted("interrupted");
}

}  // namespace lockstep
