#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace lockstep::inline base {

using Duration = std::chrono::nanoseconds;
// An instant, counted from the start of its trial.
using Time = std::chrono::nanoseconds;

// Later than any instant, with room left to add durations to it.
inline constexpr Time never = Time::max() / 4;

constexpr std::int64_t whole_ms(Duration duration) {
  return std::chrono::floor<std::chrono::milliseconds>(duration).count();
}

constexpr double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

constexpr Duration scaled(Duration duration, double factor) {
  return Duration(static_cast<std::int64_t>(static_cast<double>(duration.count()) * factor));
}

// Thirty years stand in for anything longer, infinity included, so that sums of times cannot overflow.
constexpr Duration from_milliseconds(double count) {
  constexpr double longest_ms = 1e12;
  return scaled(std::chrono::milliseconds(1), std::clamp(count, -longest_ms, longest_ms));
}

// For sentences, rounded: "250ms", "31.5s".
std::string show_duration(Duration duration);
// For sentences: "30.002s".
std::string show_time(Time time);

// "30s", "1.5 s", "-200ms". What is too long to represent comes back as plus or minus `never`.
std::optional<Duration> parse_duration(std::string_view text);

// Exact, unlike show_duration: parse_duration gives the same value back.
std::string write_duration(Duration duration);

}  // namespace lockstep::inline base
