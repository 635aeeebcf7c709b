// Module base: text, time, hashes and errors. It knows nothing of Redis or of a trial. Code everywhere
// reports what the user can fix with one of these two errors, which decide the exit status.
#pragma once

#include <stdexcept>

namespace lockstep::inline base {

// The user's input is at fault: exit status 2. The message opens with "file:line: " where there is one.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The machine is at fault: exit status 4. The message says what to do about it.
class EnvironmentError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace lockstep::inline base
