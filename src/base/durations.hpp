#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace lockstep::inline base {

// "30s", "1.5 s", "-200ms". What is too long to represent comes back as plus or minus `never`.
std::optional<Duration> parse_duration(std::string_view text);

// Exact, unlike show_duration: parse_duration gives the same value back.
std::string write_duration(Duration duration);

}  // namespace lockstep::inline base
