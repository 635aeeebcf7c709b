#pragma once

#include "scenario/scenario.hpp"
#include "scenario/value.hpp"

namespace lockstep::scenario {

// "a, b" as a list.
Value with_names(Value place, std::string_view text);

// Writes the flags into the scenario, which is then validated as if the file had said so.
void apply_overrides(Value& root, const Overrides& overrides);

// The flags given that change what a run can be expected to find.
std::vector<std::string> flags_against_expect(const Overrides& overrides);

}  // namespace lockstep::scenario
