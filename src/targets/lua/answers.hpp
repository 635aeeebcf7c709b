#pragma once

#include "history/event.hpp"

// What the code under test says, read alike whether it is a recipe or an adapter.
namespace lockstep::lua {

// The value or task that it was given under this text; `foreign_value` for any other text.
std::int64_t subject_in(std::string_view text, Op op);

// Thirty years stand in for anything longer, infinity included, so that sums of times cannot overflow.
Duration from_milliseconds(double count);

}  // namespace lockstep::lua
