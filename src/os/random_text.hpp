#pragma once

#include <random>
#include <string>

namespace lockstep::inline os {

// Hexadecimal digits that nobody can guess.
inline std::string random_digits(std::size_t count) {
  std::random_device random("/dev/urandom");
  std::string digits(count, '0');
  for (char& digit : digits) digit = "0123456789abcdef"[random() % 16];
  return digits;
}

inline std::string random_password() { return random_digits(32); }

}  // namespace lockstep::inline os
