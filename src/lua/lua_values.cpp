#include "lua/lua_values.hpp"

#include <cmath>

#include <fmt/format.h>

namespace lockstep::lua {

void push(lua_State* state, const redis::Reply& reply) {
  using enum redis::Reply::Type;
  if (reply.type == nil) {
    lua_pushboolean(state, 0);
  } else if (reply.type == integer) {
    push(state, reply.integer);
  } else if (reply.type == array) {
    push_list(state, reply.elements, [&](const redis::Reply& element) { push(state, element); });
  } else if (reply.type == error) {
    lua_createtable(state, 0, 1);
    set_field(state, "err", reply.text);
  } else {
    push(state, reply.text);
  }
}

void push(lua_State* state, const Option& option) {
  lua_checkstack(state, LUA_MINSTACK);
  if (const auto* table = std::get_if<Option::Table>(&option.value)) {
    lua_createtable(state, 0, static_cast<int>(table->names.size()));
    for (std::size_t index = 0; index < table->names.size(); ++index) {
      push(state, table->names[index]);
      push(state, table->values[index]);
      lua_rawset(state, -3);
    }
  } else if (const auto* list = std::get_if<Option::List>(&option.value)) {
    push_list(state, *list, [&](const Option& element) { push(state, element); });
  } else if (const auto* flag = std::get_if<bool>(&option.value)) {
    lua_pushboolean(state, *flag ? 1 : 0);
  } else if (const auto* integer = std::get_if<std::int64_t>(&option.value)) {
    push(state, *integer);
  } else if (const auto* real = std::get_if<double>(&option.value)) {
    lua_pushnumber(state, *real);
  } else {
    push(state, std::get<std::string>(option.value));
  }
}

int raw_field(lua_State* state, int table, const char* name) {
  table = lua_absindex(state, table);
  lua_pushstring(state, name);
  return lua_rawget(state, table);
}

std::vector<std::string> field_names(lua_State* state, int table) {
  table = lua_absindex(state, table);
  std::vector<std::string> names;
  for (lua_pushnil(state); lua_next(state, table) != 0; lua_pop(state, 1)) {
    if (lua_type(state, -2) == LUA_TSTRING) names.push_back(text_at(state, -2));
  }
  std::ranges::sort(names);
  return names;
}

std::string text_at(lua_State* state, int index) {
  std::size_t size = 0;
  const char* text = lua_tolstring(state, index, &size);
  return text == nullptr ? std::string() : std::string(text, size);
}

std::optional<std::int64_t> integer_at(lua_State* state, int index) {
  int whole = 0;
  const lua_Integer integer = lua_tointegerx(state, index, &whole);
  return whole != 0 ? std::optional<std::int64_t>(integer) : std::nullopt;
}

std::optional<Duration> milliseconds_at(lua_State* state, int index) {
  int numeric = 0;
  const double count = lua_tonumberx(state, index, &numeric);
  if (numeric == 0 || std::isnan(count)) return std::nullopt;
  return from_milliseconds(count);
}

std::optional<std::string> word_at(lua_State* state, int index) {
  const int type = lua_type(state, index);
  if (type == LUA_TSTRING) return text_at(state, index);
  if (type != LUA_TNUMBER) return std::nullopt;
  const auto integer = integer_at(state, index);
  return integer ? std::to_string(*integer) : fmt::format("{}", lua_tonumber(state, index));
}

}  // namespace lockstep::lua
