#pragma once

#include "check/check.hpp"

namespace lockstep::checks {

// The check `rate-bound` under the contract `weighted`.
std::unique_ptr<Check> weighted_bound(CheckContext context);

}  // namespace lockstep::checks
