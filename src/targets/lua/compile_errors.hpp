#pragma once

#include "lua/recipe_files.hpp"
#include "redis/transport/socket.hpp"

namespace lockstep::lua {

struct CompileError {
  std::string line;  // empty if the server names none
  std::string cause;
};

std::optional<CompileError> compile_error_in(const redis::Reply& reply);
// To append to the error: what is wrong with the script that is hard to see, if anything.
std::string hidden_cause_in(std::string_view script, const CompileError& error);
InputError uncompilable(const RecipeFiles& files, const std::string& script_name, const CompileError& error);

// So that a broken script is bad input before any load starts, and even if no trial would run it.
void compile_scripts(redis::Socket& server, const RecipeFiles& files);

}  // namespace lockstep::lua
