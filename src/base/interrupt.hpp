#pragma once

#include <exception>

namespace lockstep {

// The user asked to stop: exit status 128 + the signal.
class Interrupted : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

// From here on SIGINT, SIGTERM and SIGHUP are only noted, so that the run can end in order. A second one ends
// the process at once.
void catch_interrupts();
// The signal that was noted, or 0.
int interrupt_signal();

inline void stop_if_interrupted() {
  if (interrupt_signal() != 0) throw Interrupted();
}

}  // namespace lockstep
