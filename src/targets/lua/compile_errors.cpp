#include "targets/lua/compile_errors.hpp"

#include <memory>

#include <fmt/format.h>
#include <lua.hpp>

#include "base/text.hpp"
#include "base/typed.hpp"

namespace lockstep::lua {
namespace {

bool recipe_could_load(const std::string& text) {
  const std::unique_ptr<lua_State, decltype(&lua_close)> state(luaL_newstate(), lua_close);
  if (!state) throw std::bad_alloc();
  const int status = luaL_loadbufferx(state.get(), text.data(), text.size(), "", "t");
  if (status == LUA_ERRMEM) throw std::bad_alloc();
  return status == LUA_OK;
}

}  // namespace

std::optional<CompileError> compile_error_in(const redis::Reply& reply) {
  if (!reply.is_error() || !reply.text.starts_with("ERR Error compiling")) return std::nullopt;
  // As in "ERR Error compiling script (new function): user_script:3: 'end' expected".
  const std::string& text = reply.text;
  const std::size_t place = text.find("user_");
  const std::size_t colon = text.find(':', place);
  const std::size_t end = text.find(": ", place);
  if (colon >= end || end == std::string::npos) return CompileError{.cause = text};
  return CompileError{text.substr(colon + 1, end - colon - 1), text.substr(end + 2)};
}

std::string hidden_cause_in(std::string_view script, const CompileError& error) {
  if (script.starts_with(byte_order_mark)) return "; save it as UTF-8 without a byte-order mark";
  return hidden_cause(line_of(script, static_cast<std::size_t>(parse_integer(error.line).value_or(1))));
}

InputError uncompilable(const RecipeFiles& files, const std::string& script_name, const CompileError& error) {
  return InputError(fmt::format("{}{}: the server cannot compile this script of {}: {}{}",
                                files.script_path(script_name), error.line.empty() ? "" : ":" + error.line,
                                files.name, error.cause,
                                hidden_cause_in(files.scripts.at(script_name), error)));
}

void compile_scripts(redis::Socket& server, const RecipeFiles& files) {
  for (const auto& [name, text] : files.scripts) {
    // A file may also be data, a template, or Lua 5.4 for the recipe itself. Those are judged if they are
    // sent.
    const std::string body = (text.starts_with("#!") ? "--" : "") + text;
    if (!name.ends_with(".lua") || recipe_could_load(body)) continue;
    if (const auto error = compile_error_in(server.call({"SCRIPT", "LOAD", body})))
      throw uncompilable(files, name, *error);
  }
}

}  // namespace lockstep::lua
