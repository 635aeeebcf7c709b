#pragma once

#include "runtime/core/client_connection.hpp"
#include "targets/lua/recipe_sandbox.hpp"

namespace lockstep::lua {

// Its place on the stack of a thread that asks, after the request's number and the connection's.
constexpr int first_argument = 3;

// The command that a thread asks for with c:call or c:eval.
redis::Command command_asked(RecipeSandbox& sandbox, lua_State* thread, LuaRequest request);
// The same for a request to the database, or for the side effect.
StoreAccess access_asked(const LuaSandbox& sandbox, lua_State* thread, LuaRequest request);

// The text of the server script in a command that carries one; else empty.
std::string script_in(const redis::Command& command);
// No fault can explain a script that does not compile, so that is a mistake in the recipe, even inside pcall.
void refuse_compile_error(const LuaSandbox& sandbox, lua_State* thread, const std::string& script,
                          const Answer& answer);

// Leaves `true` and the reply on the stack, or `false` and the error table to raise.
void push_answer(RecipeSandbox& sandbox, lua_State* thread, const Answer& answer, LuaRequest request);

// The server calls every script "user_script". These two give the user's file and line instead.

// As "unlock.lua:2", for an error reply to the request that is still on the thread's stack. Empty if no
// script failed, or if its text stands in none of the recipe's files.
std::string place_of_error(RecipeSandbox& sandbox, lua_State* thread, LuaRequest request,
                           std::string_view error);

// The error, with that place for the server's own.
std::string placed_error(std::string_view place, std::string error);

}  // namespace lockstep::lua
