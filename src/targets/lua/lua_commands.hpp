#pragma once

#include "runtime/core/client_connection.hpp"
#include "targets/lua/lua_sandbox.hpp"

namespace lockstep::lua {

// Its place on the stack of a thread that asks, after the request's number and the connection's.
constexpr int first_argument = 3;

// The command that a thread asks for with c:call or c:eval.
redis::Command command_asked(LuaSandbox& sandbox, lua_State* thread, LuaRequest request);

// The text of the server script in a command that carries one; else empty.
std::string script_in(const redis::Command& command);
// No fault can explain a script that does not compile, so that is a mistake in the recipe, even inside pcall.
void refuse_compile_error(const LuaSandbox& sandbox, lua_State* thread, const std::string& script,
                          const Answer& answer);

// Leaves `true` and the reply on the stack, or `false` and the error table to raise.
void push_answer(LuaSandbox& sandbox, lua_State* thread, const Answer& answer, LuaRequest request);

}  // namespace lockstep::lua
