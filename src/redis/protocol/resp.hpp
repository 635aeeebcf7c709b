#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::redis {

using Command = std::vector<std::string>;

struct Reply {
  enum class Type : std::uint8_t { nil, integer, text, status, error, array };
  Type type = Type::nil;
  std::int64_t integer = 0;
  std::string text;  // of a text, a status or an error
  std::vector<Reply> elements;

  [[nodiscard]] bool is_error() const { return type == Type::error; }
};

// Appends the command as RESP.
void encode(const Command& command, std::string& out);

// On one line and cut to a readable length: OK, 1, "t1", nil, [1, "a"], or an error's own words.
std::string show(const Reply& reply);

inline constexpr std::size_t largest_reply = std::size_t{64} << 20U;

// The name by which EVALSHA knows a script.
std::string script_sha(std::string_view source);

}  // namespace lockstep::redis
