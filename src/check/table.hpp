#pragma once

#include "check/check.hpp"

namespace lockstep {

// In the order of check/kinds.hpp.
const std::vector<CheckKind>& all_checks();
const CheckKind* find_check(std::string_view name);

}  // namespace lockstep
