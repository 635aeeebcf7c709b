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
