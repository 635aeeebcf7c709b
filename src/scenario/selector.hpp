#pragma once

#include "faults/table.hpp"
#include "scenario/value.hpp"

namespace lockstep::scenario {

// A table such as { name = "delay", at = "reply", nth = 2 }, held against what that fault can do.
FaultSpec read_selector(const Value& table, int clients);

std::vector<std::string> selector_keys();

}  // namespace lockstep::scenario
