#pragma once

#include "scenario/value.hpp"

namespace lockstep::scenario {

// `origin` is named in errors.
Value parse_json(const std::string& text, const std::string& origin);

// On one line, with the keys sorted.
std::string write_json(const Value& value);

}  // namespace lockstep::scenario
