#pragma once

#include <lua.hpp>

#include "history/event.hpp"

// Plain Lua values as a history holds them. Nothing here runs a metamethod.
namespace lockstep::lua {

// A table whose keys are 1 to n is an array, the empty one too, and any other an object. Throws InputError,
// with words for the value such as "a function", if it is not plain data or is too large.
JsonText json_at(lua_State* state, int index);

// Nil if it is empty.
void push_json(lua_State* state, const JsonText& json);
// Copies an object's members into the table on top, which has no metatable yet.
void set_fields(lua_State* state, const JsonText& object);

}  // namespace lockstep::lua
