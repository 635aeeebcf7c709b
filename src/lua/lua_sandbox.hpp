// Module lua: runs a user's Lua file, a recipe or a workload, with limits on its instructions and memory and
// a standard library that repeats itself.
#pragma once

#include "base/errors.hpp"
#include "history/event.hpp"
#include "lua/lua_ref.hpp"
#include "lua/recipe_files.hpp"
#include "lua/watchdog.hpp"

namespace lockstep::lua {

// What the prelude asks of C++, by yielding the number and then its arguments.
enum class LuaRequest : std::uint8_t {
  call,
  evalsha,
  eval,
  receive,
  db_get,
  db_set,
  effect,
  sleep,
  now,
  spawn,
  cancel,
  connect,
  close,
  extended,
  lost,
  pick,
  chance,
  unique,
  script,
  mistake,
};
constexpr auto names_of(LuaRequest) {
  return name_list("call", "evalsha", "eval", "receive", "db_get", "db_set", "effect", "sleep", "now",
                   "spawn", "cancel", "connect", "close", "extended", "lost", "pick", "chance", "unique",
                   "script", "mistake");
}

// A Lua coroutine. Its stack holds the function and its arguments; later what it yielded or returned.
struct LuaThread {
  lua_State* state = nullptr;
  LuaRef anchor;
};

// One file's Lua state, with limits on its instructions and memory. One thread uses it at a time.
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

  // `noun` is what messages call the file: "recipe".
  LuaSandbox(RecipeFiles its_files, std::string_view noun);

  // Runs Lua of lockstep's own, which is given what the prelude exports, and may add to that.
  void load_trusted(std::string_view source);
  LuaThread new_thread();
  // The file as a function, which takes its environment.
  void push_file(lua_State* onto) const { chunk_.push(onto); }

  // Passes the top `arguments` values to the thread and runs it. Throws InputError for a mistake in the
  // file.
  Pause resume(lua_State* thread, int arguments);
  // The code has waited for something, so it is not in an endless loop.
  void renew_budget(Process process);

  // Blames the line of the file that the thread is at, or the file if it has ended.
  [[nodiscard]] InputError mistake(lua_State* thread, const std::string& problem) const;
  [[nodiscard]] InputError mistake_at(int line, const std::string& problem) const;
  // Lua keeps no line for a table's field, so this blames the line that last assigns or defines the name.
  // Of "outer.inner", it blames the first `inner` after that.
  [[nodiscard]] InputError mistake_about(std::string_view path, const std::string& problem) const;

  // A field of what the prelude returned.
  void push_export(lua_State* onto, const char* name) const;
  // Pops a value.
  LuaRef keep(lua_State* from) const { return {state_.get(), from}; }

  RecipeFiles files;

 private:
  static void* allocate(void* sandbox, void* block, std::size_t old_size, std::size_t new_size);
  static void count_instructions(lua_State* thread, lua_Debug* where);

  void run_prelude();
  void compile_file();
  void serve_script(lua_State* thread);
  [[nodiscard]] InputError told_mistake(lua_State* thread) const;
  [[nodiscard]] InputError explain_error(lua_State* thread) const;

  std::string_view noun_;
  std::size_t memory_ = 0;
  bool limited_ = false;  // only inside resume, where Lua can raise an error safely
  bool starved_ = false;  // the system refused memory
  std::int64_t budget_ = 0;
  std::unique_ptr<lua_State, void (*)(lua_State*)> state_;
  LuaRef exports_;
  LuaRef chunk_;
  Watchdog watchdog_;
};

}  // namespace lockstep::lua
