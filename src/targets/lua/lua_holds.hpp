#pragma once

#include <fmt/format.h>

#include "lua/lua_sandbox.hpp"
#include "lua/lua_values.hpp"

namespace lockstep::lua {

// The tables that stand for one client's holds: a recipe gets the same one all through a hold.
class LuaHolds {
 public:
  struct Hold {
    std::int64_t token = 0;
    Time started{};  // its first acquire
  };

  explicit LuaHolds(LuaSandbox& sandbox) : sandbox_(sandbox) {}

  // Pushes the table of the latest hold, if that has this token.
  bool push(lua_State* thread, std::int64_t token) const {
    if (token == latest_.token) table_.push(thread);
    return token == latest_.token;
  }

  // The table on top is a new hold's.
  void begin(lua_State* thread, Hold hold) {
    if (std::exchange(remembered_, false) && latest_.token != 0) {
      sandbox_.push_export(thread, "holds");
      table_.push(thread);
      lua_createtable(thread, 0, 2);
      set_field(thread, "token", latest_.token);
      set_field(thread, "started", latest_.started.count());
      lua_rawset(thread, -3);
      lua_pop(thread, 1);
    }
    latest_ = hold;
    sandbox_.push_export(thread, "is_hold");
    lua_setmetatable(thread, -2);
    lua_pushvalue(thread, -1);
    table_ = sandbox_.keep(thread);
  }

  // The recipe may speak of the latest hold after the next has begun. Most acquires are refused and leave
  // nothing behind, and remembering them all would slow a run.
  void remember() { remembered_ = true; }

  // Absent for a hold that was not remembered. Throws InputError if the value is no hold's table.
  std::optional<Hold> find(lua_State* thread, int index, std::string_view method) const {
    sandbox_.push_export(thread, "is_hold");
    if (lua_getmetatable(thread, index) == 0 || lua_rawequal(thread, -1, -2) == 0) {
      throw sandbox_.mistake(thread, fmt::format("c:{} needs the table that `acquire` was given", method));
    }
    table_.push(thread);
    if (lua_rawequal(thread, -1, index) != 0) return latest_;
    sandbox_.push_export(thread, "holds");
    lua_pushvalue(thread, index);
    if (lua_rawget(thread, -2) == LUA_TNIL) return std::nullopt;
    raw_field(thread, -1, "token");
    raw_field(thread, -2, "started");
    return Hold{lua_tointeger(thread, -2), Time(lua_tointeger(thread, -1))};
  }

  void drop() { table_ = {}; }

 private:
  LuaSandbox& sandbox_;
  LuaRef table_;
  Hold latest_;
  bool remembered_ = false;
};

}  // namespace lockstep::lua
