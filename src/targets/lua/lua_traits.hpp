#pragma once

#include "targets/lua/lua_sandbox.hpp"

namespace lockstep::lua {

// Runs the recipe's file, and validates the table that it returns.
RecipeTraits read_traits(LuaSandbox& sandbox);

// The line on which the recipe's function of that name begins, or 0.
int line_of_function(lua_State* state, const LuaRef& recipe, Op op);

}  // namespace lockstep::lua
