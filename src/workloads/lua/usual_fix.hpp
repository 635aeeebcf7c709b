#pragma once

#include "check/suite.hpp"

namespace lockstep::inline workloads::in_lua {

// CheckSuite::usual_fix of the built-in workloads that are written in Lua.
std::string usual_fix(const Symptoms& seen);

}  // namespace lockstep::inline workloads::in_lua
