#pragma once

#include <lua.hpp>

#include "redis/protocol/resp.hpp"
#include "workload/traits.hpp"

// The harness's values as Lua's, and back. Nothing here runs a metamethod, so nothing raises a Lua error.
namespace lockstep::lua {

inline void push(lua_State* state, std::string_view text) {
  lua_pushlstring(state, text.data(), text.size());
}
inline void push(lua_State* state, std::int64_t integer) { lua_pushinteger(state, integer); }
void push(lua_State* state, const redis::Reply& reply);
void push(lua_State* state, const Option& option);

template <typename Range, typename PushElement>
void push_list(lua_State* state, const Range& range, PushElement push_element) {
  lua_checkstack(state, LUA_MINSTACK);
  lua_createtable(state, static_cast<int>(range.size()), 0);
  lua_Integer index = 0;
  for (const auto& element : range) {
    push_element(element);
    lua_rawseti(state, -2, ++index);
  }
}

// Of the table on top, which has no metatable yet.
template <typename Value>
void set_field(lua_State* state, const char* name, const Value& value) {
  push(state, value);
  lua_setfield(state, -2, name);
}

// Pushes the field, and returns its type.
int raw_field(lua_State* state, int table, const char* name);
// The table's keys that are strings, sorted.
std::vector<std::string> field_names(lua_State* state, int table);

// Of a string or a number; otherwise empty.
std::string text_at(lua_State* state, int index);
// A whole number, or a string that spells one.
std::optional<std::int64_t> integer_at(lua_State* state, int index);
// A finite number of milliseconds.
std::optional<Duration> milliseconds_at(lua_State* state, int index);
// A word of a command: a string, or a number, whole ones without a decimal point.
std::optional<std::string> word_at(lua_State* state, int index);

}  // namespace lockstep::lua
