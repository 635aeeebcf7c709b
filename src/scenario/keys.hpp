#pragma once

#include "scenario/value.hpp"

namespace lockstep::scenario {

// The key that was meant in that table: "Max-Quantity" is "max_quantity". The names of options and of
// recipes are the user's own, and stay.
std::string key_meant(const Value& table, std::string_view typed);

}  // namespace lockstep::scenario
