#pragma once

#include "check/check.hpp"
#include "workloads/limiter/limiter.hpp"

namespace lockstep::inline workloads::limiter {

// The check `rate-bound` under the contract `weighted`.
std::unique_ptr<Check> weighted_bound(CheckContext context);

}  // namespace lockstep::inline workloads::limiter
