#pragma once

#include <lua.hpp>

#include "history/event.hpp"
#include "runtime/core/node_connection.hpp"
#include "workload/client.hpp"

// The tables that a recipe's functions are given, and what they return.
namespace lockstep::lua {

// The second argument of the call's function.
void push_argument(lua_State* state, const Call& call, const Rules& rules);
// The second argument of `verify`.
void push_past_calls(lua_State* state, const std::vector<PastCall>& past, const TrialContext& context);

// Reads what a recipe's function returned, from the thread's stack, into `result`, whose call is set.
// Throws InputError, without the file, for what that function must not return.
void read_returned(lua_State* state, Complete& result);

// The error table on top of the stack.
Failure read_raised(lua_State* state);

}  // namespace lockstep::lua
