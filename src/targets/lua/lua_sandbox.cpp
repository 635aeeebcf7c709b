#include "targets/lua/lua_sandbox.hpp"

#include <cassert>
#include <cstdlib>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "os/interrupt.hpp"
#include "os/sudden_exit.hpp"
#include "prelude.hpp"
#include "targets/lua/lua_calls.hpp"
#include "targets/lua/lua_values.hpp"

namespace lockstep::lua {
namespace {

constexpr std::size_t most_memory = std::size_t{512} << 20U;
constexpr std::int64_t most_instructions = 25'000'000;
// `verify` may go through every call of a long run.
constexpr std::int64_t most_instructions_of_harness = 200'000'000;
constexpr int instructions_per_count = 10'000;
// A request costs far more than an instruction, so a loop of them must use the budget up sooner.
constexpr int instructions_per_request = 200;

// Lua cuts long file names in its messages, so the chunk has a short one that we replace.
constexpr const char* chunk_name = "=recipe";
constexpr std::string_view chunk_mark = "recipe:";

int write_line(lua_State* state) {
  std::size_t size = 0;
  const char* text = luaL_checklstring(state, 1, &size);
  std::fputs((printable({text, size}, true) + "\n").c_str(), stderr);
  return 0;
}

std::optional<std::string_view> why_missing(std::string_view global) {
  if (global == "os") return "recipes have no `os`; the time is c:now()";
  if (global == "io") return "recipes have no `io`; script(\"file.lua\") gives the text of a file";
  if (global == "coroutine") return "recipes have no `coroutine`; use c:spawn";
  if (contains(name_list("require", "dofile", "loadfile", "package", "debug", "collectgarbage"), global)) {
    return "a recipe stands alone, with Lua's string, table, math and utf8 libraries";
  }
  if (contains(name_list("redis", "KEYS", "ARGV", "cjson"), global)) {
    return "that exists only inside server scripts; here, use c:call or c:eval";
  }
  return std::nullopt;
}

}  // namespace

LuaSandbox::LuaSandbox(RecipeFiles recipe_files)
    : files(std::move(recipe_files)), state_(lua_newstate(allocate, this), lua_close), watchdog_(files.name) {
  // The heap is small and each call makes garbage, so the default of 200% would mark it all too often.
  constexpr int growth_percent_between_collections = 400;
  lua_gc(state_.get(), LUA_GCINC, growth_percent_between_collections, 0, 0);
  run_prelude();
  compile_recipe();
  lua_sethook(state_.get(), count_instructions, LUA_MASKCOUNT, instructions_per_count);
}

void* LuaSandbox::allocate(void* sandbox, void* block, std::size_t old_size, std::size_t new_size) {
  auto& self = *static_cast<LuaSandbox*>(sandbox);
  if (block == nullptr) old_size = 0;
  if (self.limited_ && new_size > old_size && self.memory_ + (new_size - old_size) > most_memory)
    return nullptr;
  void* moved = nullptr;
  if (new_size == 0) {
    std::free(block);
  } else {
    moved = block == nullptr ? std::malloc(new_size) : std::realloc(block, new_size);
    if (moved == nullptr) {
      if (!self.limited_) exit_for_lack_of_memory();
      self.starved_ = true;
      return nullptr;
    }
  }
  self.memory_ = self.memory_ - old_size + new_size;
  return moved;
}

void LuaSandbox::count_instructions(lua_State* thread, lua_Debug* /*where*/) {
  void* sandbox = nullptr;
  lua_getallocf(thread, &sandbox);
  auto& self = *static_cast<LuaSandbox*>(sandbox);
  self.budget_ -= instructions_per_count;
  if (self.budget_ > 0 && !interrupt_overdue()) return;
  // From now on every instruction raises, so a pcall gains nothing.
  lua_sethook(thread, count_instructions, LUA_MASKCOUNT, 1);
  lua_pushliteral(thread, "out of instructions");
  lua_error(thread);
}

void LuaSandbox::run_prelude() {
  lua_State* state = state_.get();
  const std::array<luaL_Reg, 6> libraries = {{{LUA_GNAME, luaopen_base},
                                              {LUA_COLIBNAME, luaopen_coroutine},
                                              {LUA_TABLIBNAME, luaopen_table},
                                              {LUA_STRLIBNAME, luaopen_string},
                                              {LUA_MATHLIBNAME, luaopen_math},
                                              {LUA_UTF8LIBNAME, luaopen_utf8}}};
  for (const luaL_Reg& library : libraries) luaL_requiref(state, library.name, library.func, 1);
  lua_settop(state, 0);

  luaL_loadbufferx(state, lua_prelude.data(), lua_prelude.size(), "=lockstep", "t");
  lua_pushcfunction(state, write_line);
  lua_newtable(state);
  std::int64_t index = 0;
  for (const std::string& name : all_names<LuaRequest>()) set_field(state, name.c_str(), index++);
  if (lua_pcall(state, 2, 1, 0) != LUA_OK)
    throw std::logic_error("the Lua prelude failed: " + text_at(state, -1));
  exports_ = keep(state);
}

void LuaSandbox::compile_recipe() {
  if (files.text.starts_with(LUA_SIGNATURE))
    throw mistake_at(0, "this is a binary chunk; a recipe must be Lua source");
  // Lua skips these in a file, but not in a buffer.
  std::string text = files.text.substr(files.text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  if (text.starts_with("#!")) text.insert(0, "--");
  // On the first line, so that the line numbers stay right.
  const std::string source = "local _ENV = ...; " + text;
  if (luaL_loadbufferx(state_.get(), source.data(), source.size(), chunk_name, "t") != LUA_OK) {
    // Lua names a byte that it cannot place, as in "unexpected symbol near '<\226>'".
    const std::string message = text_at(state_.get(), -1);
    const auto line = parse_integer(message.substr(0, message.find(": ")).erase(0, chunk_mark.size()));
    throw InputError(explain_error(state_.get()).what() +
                     (line ? hidden_cause(line_of(text, static_cast<std::size_t>(*line))) : ""));
  }
  chunk_ = keep(state_.get());
}

void LuaSandbox::define_defaults(std::string_view source) {
  lua_State* state = state_.get();
  push_export(state, "define_defaults");
  push(state, source);
  [[maybe_unused]] const int status = lua_pcall(state, 1, 0, 0);
  assert(status == LUA_OK);
}

LuaThread LuaSandbox::new_thread() {
  lua_State* thread = lua_newthread(state_.get());
  return {thread, keep(state_.get())};
}

LuaSandbox::Instance LuaSandbox::instantiate(const ClientOptions& client_options) {
  const LuaThread thread = new_thread();
  lua_State* state = thread.state;
  push_export(state, "instantiate");
  chunk_.push(state);
  lua_pushinteger(state, static_cast<lua_Integer>(client_options.seed));
  push_client_fields(state, client_options);
  renew_budget(client_options.process);
  if (resume(state, 3) != Pause::returned) {
    throw mistake(state,
                  "the file must do no more than return the recipe's table; send commands from `setup`");
  }
  Instance instance;
  instance.client = keep(state);
  instance.recipe = keep(state);
  return instance;
}

void LuaSandbox::renew_budget(Process process) {
  budget_ = process == Process::harness ? most_instructions_of_harness : most_instructions;
}

LuaSandbox::Pause LuaSandbox::resume(lua_State* thread, int arguments) {
  assert(!limited_);  // Lua never calls back into this
  for (;; arguments = 1) {
    int results = 0;
    limited_ = true;
    watchdog_.toggle();
    const int status = lua_resume(thread, state_.get(), arguments, &results);
    watchdog_.toggle();
    limited_ = false;
    // Whatever the recipe made of it, it is not to blame.
    if (starved_) throw std::bad_alloc();
    stop_if_overdue();
    budget_ -= instructions_per_request;
    if (budget_ <= 0) {
      throw mistake(thread,
                    "stopped an endless loop: the recipe computed for too long without a command or a sleep");
    }
    lua_checkstack(thread, LUA_MINSTACK);
    if (status == LUA_OK) return Pause::returned;
    if (status != LUA_YIELD) {
      if (lua_istable(thread, -1)) return Pause::raised;
      throw explain_error(thread);
    }
    const auto request = static_cast<LuaRequest>(lua_tointeger(thread, 1));
    if (request == LuaRequest::mistake) throw mistake(thread, text_at(thread, 2));
    if (request != LuaRequest::script) return Pause::asked;
    serve_script(thread);
  }
}

void LuaSandbox::serve_script(lua_State* thread) {
  if (lua_type(thread, 2) != LUA_TSTRING) throw mistake(thread, "`script` needs the name of a file");
  try {
    const std::string& text = files.script(text_at(thread, 2));
    lua_settop(thread, 0);
    push(thread, text);
  } catch (const InputError& error) {
    throw mistake(thread, error.what());
  }
}

InputError LuaSandbox::explain_error(lua_State* thread) const {
  const std::string message =
      lua_isstring(thread, -1) != 0 ? text_at(thread, -1) : "an error without a message";
  if (message == "not enough memory") {
    return mistake(thread,
                   fmt::format("stopped: the recipe used more than {} MiB of memory", most_memory >> 20U));
  }
  const std::size_t line_end = message.find(": ");
  const bool located = message.starts_with(chunk_mark) && line_end != std::string::npos;
  const auto line =
      located ? parse_integer(message.substr(chunk_mark.size(), line_end - chunk_mark.size())) : std::nullopt;
  if (line) return mistake_at(static_cast<int>(*line), message.substr(line_end + 2));
  return mistake(thread, message.starts_with("lockstep:") ? message.substr(line_end + 2) : message);
}

InputError LuaSandbox::mistake(lua_State* thread, const std::string& problem) const {
  // Finding a frame takes time in proportion to its level.
  constexpr int most_levels = 1000;
  lua_Debug frame{};
  for (int level = 0; level < most_levels && lua_getstack(thread, level, &frame) != 0; ++level) {
    lua_getinfo(thread, "Sl", &frame);
    if (std::string_view(frame.source) == chunk_name) return mistake_at(frame.currentline, problem);
  }
  return mistake_at(0, problem);
}

InputError LuaSandbox::mistake_at(int line, const std::string& problem) const {
  std::string hint;
  if (contains_text(problem, "nil")) {
    lua_State* state = state_.get();
    const int top = lua_gettop(state);
    push_export(state, "missed");
    if (raw_field(state, top + 1, "name") == LUA_TSTRING &&
        raw_field(state, top + 1, "object") == LUA_TTABLE) {
      const std::string name = text_at(state, -2);
      const auto reason = why_missing(name);
      const auto close = nearest(name, field_names(state, -1));
      if (reason) {
        hint = fmt::format("; {}", *reason);
      } else if (close) {
        hint = fmt::format(R"(; for "{}", did you mean "{}"?)", name, *close);
      }
    }
    lua_settop(state, top);
  }
  return InputError(
      fmt::format("{}{}: {}{}", files.name, line > 0 ? fmt::format(":{}", line) : "", problem, hint));
}

void LuaSandbox::push_export(lua_State* onto, const char* name) const {
  exports_.push(onto);
  raw_field(onto, -1, name);
  lua_remove(onto, -2);
}

const std::string& LuaSandbox::sha_of(std::string_view source) {
  constexpr std::size_t most_remembered = 1000;
  if (const auto known = shas_.find(source); known != shas_.end()) return known->second;
  if (shas_.size() == most_remembered) shas_.clear();
  return shas_.emplace(source, redis::script_sha(source)).first->second;
}

}  // namespace lockstep::lua
