#pragma once

#include "base/errors.hpp"
#include "targets/lua/lua_ref.hpp"
#include "targets/lua/quantity_use.hpp"
#include "targets/lua/recipe_files.hpp"
#include "targets/lua/watchdog.hpp"
#include "workload/client.hpp"

namespace lockstep::lua {

// What the prelude asks of C++, by yielding the number and then its arguments.
enum class LuaRequest : std::uint8_t {
  call,
  evalsha,
  eval,
  receive,
  sleep,
  now,
  spawn,
  cancel,
  connect,
  close,
  extended,
  lost,
  script,
  mistake,
};
constexpr auto names_of(LuaRequest) {
  return name_list("call", "evalsha", "eval", "receive", "sleep", "now", "spawn", "cancel", "connect",
                   "close", "extended", "lost", "script", "mistake");
}

// A Lua coroutine. Its stack holds the function and its arguments; later what it yielded or returned.
struct LuaThread {
  lua_State* state = nullptr;
  LuaRef anchor;
};

// One recipe's Lua state, with limits on its instructions and memory.
//
// No C++ runs inside Lua, apart from `print` and the limits, so no Lua error can jump over a destructor:
// the prelude yields, and is served from outside.
class LuaSandbox {
 public:
  enum class Pause : std::uint8_t {
    asked,     // the stack holds a LuaRequest and its arguments
    returned,  // the stack holds the results
    raised,    // the stack holds an error table, which means an unknown outcome
  };

  struct Instance {
    LuaRef recipe;  // what the file returned
    LuaRef client;  // `c`
  };

  explicit LuaSandbox(RecipeFiles recipe_files);

  // See Workload::default_functions.
  void define_defaults(std::string_view source);
  LuaThread new_thread();
  // Runs the file afresh.
  Instance instantiate(const ClientOptions& client_options);

  // Passes the top `arguments` values to the thread and runs it. Throws InputError for a mistake in the
  // recipe.
  Pause resume(lua_State* thread, int arguments);
  // The recipe has waited for something, so it is not in an endless loop.
  void renew_budget(Process process);

  // Blames the line of the recipe that the thread is at, or the file if it has ended.
  [[nodiscard]] InputError mistake(lua_State* thread, const std::string& problem) const;
  [[nodiscard]] InputError mistake_at(int line, const std::string& problem) const;

  // A field of what the prelude returned.
  void push_export(lua_State* onto, const char* name) const;
  // Pops a value.
  LuaRef keep(lua_State* from) const { return {state_.get(), from}; }
  const std::string& sha_of(std::string_view source);

  RecipeFiles files;
  std::optional<QuantityUse> dry_run;  // if set, the fields that calls read are noted too

 private:
  static void* allocate(void* sandbox, void* block, std::size_t old_size, std::size_t new_size);
  static void count_instructions(lua_State* thread, lua_Debug* where);

  void run_prelude();
  void compile_recipe();
  void serve_script(lua_State* thread);
  [[nodiscard]] InputError explain_error(lua_State* thread) const;

  std::size_t memory_ = 0;
  bool limited_ = false;  // only inside resume, where Lua can raise an error safely
  bool starved_ = false;  // the system refused memory
  std::int64_t budget_ = 0;
  std::unique_ptr<lua_State, void (*)(lua_State*)> state_;
  LuaRef exports_;
  LuaRef chunk_;
  std::map<std::string, std::string, std::less<>> shas_;
  Watchdog watchdog_;
};

}  // namespace lockstep::lua
