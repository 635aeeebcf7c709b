#pragma once

#include <cerrno>
#include <cstdint>
#include <string>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "base/errors.hpp"

namespace lockstep::inline os {

// Owns a file descriptor. A negative number, as from a failed call, is no descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  // A copy fit to hand to a child: clear of the standard streams, and of 3 to 9, which shell scripts use.
  [[nodiscard]] Descriptor raised() const {
    return Descriptor(number_ < 0 ? -1 : fcntl(number_, F_DUPFD_CLOEXEC, 10));
  }

 private:
  int number_;
};

// Repeats a system call that a signal cut short.
template <typename Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

inline std::string error_text(int error = errno) { return std::generic_category().message(error); }

// Raises this process's limit on open files as far as it may go, and returns it.
std::int64_t raise_file_limit();

// For a socket that could not be opened.
EnvironmentError no_more_connections(int error);

}  // namespace lockstep::inline os
