#pragma once

#include <lua.hpp>

#include "history/event.hpp"
#include "runtime/core/node_connection.hpp"

namespace lockstep::lua {

// Reads what a recipe's function returned, from the thread's stack, into `result`, whose call is set.
// Throws InputError, without the file, for what that function must not return.
void read_returned(lua_State* state, Complete& result);

// The error table on top of the stack.
Failure read_raised(lua_State* state);

}  // namespace lockstep::lua
