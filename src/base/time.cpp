#include "base/time.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/typed.hpp"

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

namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  Duration length;
};
constexpr std::array<Unit, 5> units = {{{"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}, {"us", 1us}}};

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  text = trimmed(text);
  const std::string_view sign = take_run(text, "+-");
  const std::string_view whole = take_run(text, digits);
  const std::string_view point = take_run(text, ".");
  const std::string_view fraction = take_run(text, digits);
  const bool micro = contains(name_list("\u00b5s", "\u03bcs"), trimmed(text));
  const auto* const unit = std::ranges::find(units, micro ? "us" : plain_name(text), &Unit::name);
  if (unit == units.end() || sign.size() > 1 || whole.empty()) return std::nullopt;
  if (point.size() != (fraction.empty() ? 0U : 1U)) return std::nullopt;

  // In integers, because a double would make "1.001s" a nanosecond short.
  Duration part{};
  for (const char digit : std::views::reverse(fraction)) part = (part + (digit - '0') * unit->length) / 10;
  const auto count = parse_integer(whole);
  const Duration length = count && *count < never / unit->length ? *count * unit->length + part : never;
  return sign == "-" ? -length : length;
}

std::string write_duration(Duration duration) {
  if (duration == 0s) return "0s";
  if (duration < 0s) return "-" + write_duration(-duration);
  for (const Unit& unit : units) {
    if (duration % unit.length == 0s) return fmt::format("{}{}", duration / unit.length, unit.name);
  }
  return fmt::format("{}.{:03}us", duration / 1us, (duration % 1us).count());
}

}  // namespace lockstep::inline base
