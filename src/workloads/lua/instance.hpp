#pragma once

#include "workloads/lua/definition.hpp"

namespace lockstep::inline workloads::in_lua {

// Resumes the thread. Returns whether it has yielded a request, or else returned.
bool asks(lua::LuaSandbox& sandbox, lua_State* thread, int arguments);
// Runs the function on the thread's stack, and leaves its results there. It may yield to get a new budget of
// instructions.
void run_to_end(lua::LuaSandbox& sandbox, lua_State* thread, int arguments);

// A call as the workload's checks see it: its arguments, `op` and `key`.
void push_call(lua_State* state, const Call& call, const Rules& rules);

// A workload's file, run afresh for one trial's driver or for one of its checks.
class Instance : boost::noncopyable {
 public:
  // `role` is the export that makes its functions of the workload's table, its parameters and what
  // `push_extra` pushes.
  Instance(Definition& definition, const Rules& rules, const char* role,
           const std::function<void(lua_State*)>& push_extra = lua_pushnil);
  ~Instance();

  [[nodiscard]] lua::LuaSandbox& sandbox() const { return *sandbox_; }
  // What `role` returned.
  void push_made(lua_State* onto) const { made_.push(onto); }

  // Leaves that function alone on a thread's stack, for its arguments to follow.
  lua_State* begin(const char* function);
  // Leaves its results in their place.
  void run();

 private:
  Definition& definition_;
  std::unique_ptr<lua::LuaSandbox> sandbox_;
  lua::LuaThread thread_;
  lua::LuaRef made_;
};

}  // namespace lockstep::inline workloads::in_lua
