#pragma once

#include <cstddef>
#include <stdexcept>
#include <string_view>

namespace lockstep::inline base {

// An ordered object takes quadratic time to build.
inline constexpr std::size_t most_members = 10'000;

class BadJson : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct JsonLimits {
  std::size_t depth = 0;
  std::size_t values = 0;
};

// To call before parsing, since a parsed value takes many times the memory of its text, and is copied by
// recursion. Throws BadJson.
void refuse_oversized_json(std::string_view text, JsonLimits limits);

}  // namespace lockstep::inline base
