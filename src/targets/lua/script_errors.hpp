#pragma once

#include "targets/lua/lua_sandbox.hpp"

// The server calls every script "user_script". These turn that into the user's file and line.
namespace lockstep::lua {

// As "unlock.lua:2", for an error reply to the request that is still on the thread's stack. Empty if no
// script failed, or if its text stands in none of the recipe's files.
std::string place_of_error(LuaSandbox& sandbox, lua_State* thread, LuaRequest request,
                           std::string_view error);

// The error, with that place for the server's own.
std::string placed_error(std::string_view place, std::string error);

}  // namespace lockstep::lua
