#pragma once

#include "check/check.hpp"

// What "surely available" means depends on the workload. Each is defined in the file of its name.
namespace lockstep::checks {

std::unique_ptr<Check> lock_refusals(CheckContext context);
std::unique_ptr<Check> stock_refusals(CheckContext context);
std::unique_ptr<Check> limiter_refusals(CheckContext context);
std::unique_ptr<Check> register_refusals(CheckContext context);
std::unique_ptr<Check> queue_refusals(CheckContext context);

}  // namespace lockstep::checks
