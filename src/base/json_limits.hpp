#pragma once

#include <cstddef>
#include <string_view>

namespace lockstep {

// An ordered object takes quadratic time to build.
inline constexpr std::size_t most_members = 10'000;

struct JsonLimits {
  std::size_t depth = 0;
  std::size_t values = 0;
};

// To call before parsing, since a parsed value takes many times the memory of its text, and is copied by
// recursion. Throws Unreadable.
void refuse_oversized_json(std::string_view text, JsonLimits limits);

}  // namespace lockstep
