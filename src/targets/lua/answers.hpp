#pragma once

#include <algorithm>

#include "base/text.hpp"
#include "history/event.hpp"

// What the code under test says, read alike whether it is a recipe or an adapter.
namespace lockstep::lua {

// The subject that it was given under this text; `foreign_value` for any other text.
inline std::int64_t subject_in(std::string_view text, Op op) {
  const std::string_view digits = text.substr(std::min(text.find_first_of("0123456789"), text.size()));
  const std::int64_t subject = parse_integer(digits).value_or(0);
  return subject > 0 && subject_text(op, subject) == text ? subject : foreign_value;
}

}  // namespace lockstep::lua
