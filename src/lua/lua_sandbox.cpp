#include "lua/lua_sandbox.hpp"

#include <cassert>
#include <cstdlib>
#include <ranges>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "lua/embedded.hpp"
#include "lua/lua_values.hpp"
#include "os/interrupt.hpp"
#include "os/sudden_exit.hpp"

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

std::optional<std::string_view> why_missing(std::string_view global, bool in_recipe) {
  if (!in_recipe) {
    if (!contains(name_list("os", "io", "coroutine", "require", "dofile", "loadfile", "debug"), global))
      return std::nullopt;
    return "a workload stands alone, with Lua's string, table, math and utf8 libraries";
  }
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

// Where the text assigns or defines the name.
std::vector<std::size_t> assignments(std::string_view text, std::string_view name) {
  std::vector<std::size_t> places;
  for (auto at = text.find(name); at < text.size(); at = text.find(name, at + 1)) {
    const std::size_t next = text.find_first_not_of(" \t\"']", at + name.size());
    const bool starts_word = at == 0 || std::isalnum(static_cast<unsigned char>(text[at - 1])) == 0;
    if (starts_word && next != std::string::npos && contains(std::string_view("=({"), text[next]))
      places.push_back(at);
  }
  return places;
}

}  // namespace

LuaSandbox::LuaSandbox(RecipeFiles its_files, std::string_view noun)
    : files(std::move(its_files)),
      noun_(noun),
      state_(lua_newstate(allocate, this), lua_close),
      watchdog_(files.name) {
  // The heap is small and each call makes garbage, so the default of 200% would mark it all too often.
  constexpr int growth_percent_between_collections = 400;
  lua_gc(state_.get(), LUA_GCINC, growth_percent_between_collections, 0, 0);
  run_prelude();
  compile_file();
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

  luaL_loadbufferx(state, embedded::prelude.data(), embedded::prelude.size(), "=lockstep", "t");
  lua_pushcfunction(state, write_line);
  lua_newtable(state);
  std::int64_t index = 0;
  for (const std::string& name : all_names<LuaRequest>()) set_field(state, name.c_str(), index++);
  if (lua_pcall(state, 2, 1, 0) != LUA_OK)
    throw std::logic_error("the Lua prelude failed: " + text_at(state, -1));
  exports_ = keep(state);
}

void LuaSandbox::compile_file() {
  if (files.text.starts_with(LUA_SIGNATURE))
    throw mistake_at(0, fmt::format("this is a binary chunk; a {} must be Lua source", noun_));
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

void LuaSandbox::load_trusted(std::string_view source) {
  lua_State* state = state_.get();
  luaL_loadbufferx(state, source.data(), source.size(), "=lockstep", "t");
  exports_.push(state);
  renew_budget(Process::harness);
  if (lua_pcall(state, 1, 0, 0) != LUA_OK) {
    stop_if_overdue();
    throw std::logic_error("lockstep's own Lua failed: " + text_at(state, -1));
  }
}

LuaThread LuaSandbox::new_thread() {
  lua_State* thread = lua_newthread(state_.get());
  return {thread, keep(state_.get())};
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
      throw mistake(
          thread,
          fmt::format("stopped an endless loop: the {} computed for too long without a command or a sleep",
                      noun_));
    }
    lua_checkstack(thread, LUA_MINSTACK);
    if (status == LUA_OK) return Pause::returned;
    if (status != LUA_YIELD) {
      if (lua_istable(thread, -1)) return Pause::raised;
      throw explain_error(thread);
    }
    const auto request = static_cast<LuaRequest>(lua_tointeger(thread, 1));
    if (request == LuaRequest::mistake) throw told_mistake(thread);
    if (request != LuaRequest::script) return Pause::asked;
    serve_script(thread);
  }
}

// The stack holds the problem; then, if any, the field that it is about, and the names that may have been
// meant.
InputError LuaSandbox::told_mistake(lua_State* thread) const {
  lua_settop(thread, 5);
  std::string problem = text_at(thread, 2);
  if (lua_istable(thread, 5)) problem += suggestion(text_at(thread, 4), field_names(thread, 5));
  return lua_isnil(thread, 3) ? mistake(thread, problem) : mistake_about(text_at(thread, 3), problem);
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
                   fmt::format("stopped: the {} used more than {} MiB of memory", noun_, most_memory >> 20U));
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
      const auto reason = why_missing(name, noun_ == "recipe");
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

InputError LuaSandbox::mistake_about(std::string_view path, const std::string& problem) const {
  const std::string_view text = files.text;
  std::size_t found = std::string::npos;
  for (const auto part : std::views::split(path, '.')) {
    const std::vector<std::size_t> places = assignments(text, {part.begin(), part.end()});
    const auto inside = std::ranges::upper_bound(places, found);
    if (!places.empty()) found = inside == places.end() ? places.back() : *inside;
  }
  const auto line = found == std::string::npos ? 0 : 1 + std::ranges::count(text.substr(0, found), '\n');
  return mistake_at(static_cast<int>(line), problem);
}

void LuaSandbox::push_export(lua_State* onto, const char* name) const {
  exports_.push(onto);
  raw_field(onto, -1, name);
  lua_remove(onto, -2);
}

}  // namespace lockstep::lua
