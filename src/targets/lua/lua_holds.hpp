#pragma once

#include "targets/lua/lua_sandbox.hpp"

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
  bool push(lua_State* thread, std::int64_t token) const;
  // The table on top is a new hold's.
  void begin(lua_State* thread, Hold hold);
  // The recipe may speak of the latest hold after the next has begun. Most acquires are refused and leave
  // nothing behind, and remembering them all would slow a run.
  void remember() { remembered_ = true; }
  // Absent for a hold that was not remembered. Throws InputError if the value is no hold's table.
  std::optional<Hold> find(lua_State* thread, int index, std::string_view method) const;
  void drop() { table_ = {}; }

 private:
  LuaSandbox& sandbox_;
  LuaRef table_;
  Hold latest_;
  bool remembered_ = false;
};

}  // namespace lockstep::lua
