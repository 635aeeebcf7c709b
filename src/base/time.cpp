#include "base/time.hpp"

#include <fmt/format.h>

namespace lockstep::inline base {

std::string show_duration(Duration duration) {
  const bool in_seconds = std::chrono::abs(duration) >= std::chrono::seconds(1);
  std::string digits =
      fmt::format("{:.3f}", static_cast<double>(duration.count()) / (in_seconds ? 1e9 : 1e6));
  digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.back() == '.') digits.pop_back();
  return digits + (in_seconds ? "s" : "ms");
}

std::string show_time(Time time) { return fmt::format("{:.3f}s", static_cast<double>(time.count()) / 1e9); }

}  // namespace lockstep::inline base
