#pragma once

#include <optional>

#include "redis/protocol/resp.hpp"

namespace lockstep::redis {

// The words of a command that is written as one line, with Redis's rules for quotes and escapes. Nothing if a
// quote is left open, or is closed in the middle of a word.
std::optional<Command> split_inline(std::string_view line);

}  // namespace lockstep::redis
