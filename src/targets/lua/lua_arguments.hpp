#pragma once

#include "targets/lua/lua_values.hpp"

// The tables that a recipe's functions are given.
namespace lockstep::lua {

// The table that becomes `c`.
void push_client_fields(lua_State* state, const ClientOptions& client_options);
// The second argument of the call's function.
void push_argument(lua_State* state, const Call& call, const Rules& rules);
// The second argument of `verify`.
void push_past_calls(lua_State* state, const std::vector<PastCall>& past, const TrialContext& context);

}  // namespace lockstep::lua
