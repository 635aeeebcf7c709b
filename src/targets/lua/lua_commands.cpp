#include "targets/lua/lua_commands.hpp"

#include <fmt/format.h>

#include "lua/lua_values.hpp"
#include "redis/protocol/commands.hpp"
#include "targets/lua/compile_errors.hpp"

namespace lockstep::lua {
namespace {

constexpr std::size_t largest_command = std::size_t{64} << 20U;
constexpr std::size_t most_words = std::size_t{1} << 20U;

// A list may hold one long string many times, which costs Lua nothing and the command all of it.
class Words {
 public:
  Words(const LuaSandbox& sandbox, lua_State* thread, redis::Command& command)
      : sandbox_(sandbox), thread_(thread), command_(command) {}

  void append(int index, std::string_view what, int position) {
    auto text = word_at(thread_, index);
    if (!text) {
      const std::string type = luaL_typename(thread_, index);
      throw sandbox_.mistake(thread_, fmt::format("{} {} is {}; Redis takes strings and numbers", what,
                                                  position, type == "nil" ? type : "a " + type));
    }
    bytes_ += text->size();
    if (bytes_ > largest_command || command_.size() == most_words) {
      throw sandbox_.mistake(thread_, fmt::format("a command may have {} words, of {} MiB together",
                                                  most_words, largest_command >> 20U));
    }
    command_.push_back(std::move(*text));
  }

  void append_list(int table, std::string_view what) {
    if (lua_isnil(thread_, table)) return;
    if (!lua_istable(thread_, table)) {
      throw sandbox_.mistake(
          thread_, "write c:eval(source, { key, ... }, { argument, ... }), with braces around both lists");
    }
    // A nil in the middle of a list must be reported, not taken for its end.
    lua_Integer last = 0;
    for (lua_pushnil(thread_); lua_next(thread_, table) != 0; lua_pop(thread_, 1)) {
      if (lua_isinteger(thread_, -2) != 0) last = std::max(last, lua_tointeger(thread_, -2));
    }
    for (lua_Integer index = 1; index <= last; ++index) {
      lua_rawgeti(thread_, table, index);
      append(-1, what, static_cast<int>(index));
      lua_pop(thread_, 1);
    }
  }

 private:
  const LuaSandbox& sandbox_;
  lua_State* thread_;
  redis::Command& command_;
  std::size_t bytes_ = 0;
};

redis::Command script_command(RecipeSandbox& sandbox, lua_State* thread, bool by_sha) {
  if (lua_type(thread, first_argument) != LUA_TSTRING) {
    throw sandbox.mistake(
        thread, fmt::format("c:eval needs the script's text, not {}", luaL_typename(thread, first_argument)));
  }
  std::size_t size = 0;
  const char* text = lua_tolstring(thread, first_argument, &size);
  const std::string_view source(text, size);
  redis::Command command = {by_sha ? "EVALSHA" : "EVAL",
                            by_sha ? sandbox.sha_of(source) : std::string(source), ""};
  Words words(sandbox, thread, command);
  words.append_list(first_argument + 1, "c:eval's key");
  command[2] = std::to_string(command.size() - 3);
  words.append_list(first_argument + 2, "c:eval's argument");
  return command;
}

void push_failure(lua_State* thread, Cause cause, const std::string& message) {
  lua_settop(thread, 0);
  lua_pushboolean(thread, 0);
  lua_createtable(thread, 0, 2);
  set_field(thread, "kind", name_of(cause));
  set_field(thread, "message", message);
}

}  // namespace

redis::Command command_asked(RecipeSandbox& sandbox, lua_State* thread, LuaRequest request) {
  if (request != LuaRequest::call) return script_command(sandbox, thread, request == LuaRequest::evalsha);
  const int top = lua_gettop(thread);
  if (top < first_argument) throw sandbox.mistake(thread, "c:call needs a command");
  redis::Command command;
  command.reserve(static_cast<std::size_t>(top));
  Words words(sandbox, thread, command);
  for (int index = first_argument; index <= top; ++index)
    words.append(index, "c:call's argument", index - first_argument + 1);
  if (const auto reason = redis::unsupported(command)) {
    throw sandbox.mistake(thread,
                          fmt::format("this {} command cannot be used: {}", command.front(), *reason));
  }
  return command;
}

StoreAccess access_asked(const LuaSandbox& sandbox, lua_State* thread, LuaRequest request) {
  lua_settop(thread, first_argument + 1);
  const auto word = [&](int index, std::string_view need) {
    if (auto text = word_at(thread, index)) return *text;
    throw sandbox.mistake(thread, fmt::format("{}, not {}", need, luaL_typename(thread, index)));
  };
  if (request == LuaRequest::effect) {
    return {.kind = StoreAccess::Kind::effect,
            .key = word(first_argument, "c:effect needs the request, or its id")};
  }
  StoreAccess access{.kind = request == LuaRequest::db_get ? StoreAccess::Kind::get : StoreAccess::Kind::set,
                     .key = word(first_argument, "the database's keys are strings and numbers")};
  const bool deletes = lua_isboolean(thread, -1) && lua_toboolean(thread, -1) == 0;
  if (request == LuaRequest::db_set && !deletes)
    access.value = word(first_argument + 1, "c.db:set needs a string, a number, or false to delete");
  return access;
}

std::string script_in(const redis::Command& command) {
  if (command.size() < 3) return "";
  const std::string name = redis::command_name(command);
  if (name == "EVAL" || name == "EVAL_RO") return command[1];
  return name == "SCRIPT" || name == "FUNCTION" ? command.back() : "";
}

void refuse_compile_error(const LuaSandbox& sandbox, lua_State* thread, const std::string& script,
                          const Answer& answer) {
  const auto* reply = std::get_if<redis::Reply>(&answer);
  const auto error = reply == nullptr ? std::nullopt : compile_error_in(*reply);
  if (!error) return;
  for (const auto& [name, text] : sandbox.files.scripts) {
    if (text == script) throw uncompilable(sandbox.files, name, *error);
  }
  throw sandbox.mistake(thread, fmt::format("the server cannot compile the script{}: {}{}",
                                            error->line.empty() ? "" : ", at its line " + error->line,
                                            error->cause, hidden_cause_in(script, *error)));
}

void push_answer(RecipeSandbox& sandbox, lua_State* thread, const Answer& answer, LuaRequest request) {
  if (const auto* failure = std::get_if<Failure>(&answer)) {
    push_failure(thread, failure->cause, failure->message);
    return;
  }
  const auto& reply = std::get<redis::Reply>(answer);
  if (reply.is_error()) {
    const std::string place = place_of_error(sandbox, thread, request, reply.text);
    push_failure(thread, Cause::server, reply.text);
    if (!place.empty()) set_field(thread, "place", place);
    return;
  }
  lua_settop(thread, 0);
  lua_pushboolean(thread, 1);
  if (request == LuaRequest::receive && reply.elements.size() >= 3) {
    lua_createtable(thread, 0, 2);
    set_field(thread, "channel", reply.elements[reply.elements.size() - 2]);
    set_field(thread, "message", reply.elements.back());
  } else {
    push(thread, reply);
  }
}

}  // namespace lockstep::lua
