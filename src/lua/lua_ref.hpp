#pragma once

#include <utility>

#include <lua.hpp>

namespace lockstep::lua {

// Keeps a Lua value alive.
class LuaRef {
 public:
  LuaRef() = default;
  // Pops the value off the top of `from`. `owner` is the main thread, which outlives `from`.
  LuaRef(lua_State* owner, lua_State* from) : owner_(owner), slot_(luaL_ref(from, LUA_REGISTRYINDEX)) {}
  LuaRef(LuaRef&& other) noexcept { *this = std::move(other); }
  LuaRef& operator=(LuaRef&& other) noexcept {
    std::swap(owner_, other.owner_);
    std::swap(slot_, other.slot_);
    return *this;
  }
  ~LuaRef() {
    if (owner_ != nullptr) luaL_unref(owner_, LUA_REGISTRYINDEX, slot_);
  }

  void push(lua_State* onto) const { lua_rawgeti(onto, LUA_REGISTRYINDEX, slot_); }

 private:
  lua_State* owner_ = nullptr;
  int slot_ = LUA_NOREF;
};

}  // namespace lockstep::lua
