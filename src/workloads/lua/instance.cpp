#include "workloads/lua/instance.hpp"

#include "lua/lua_json.hpp"
#include "lua/lua_values.hpp"

namespace lockstep::inline workloads::in_lua {
namespace {

void push_parameters(lua::LuaSandbox& sandbox, lua_State* state, const Rules& rules) {
  lua_newtable(state);
  lua::set_field(state, "ttl", whole_ms(rules.ttl));
  for (const ParameterSpec& spec : rules.schema->parameters) {
    const ParameterValue& value = rules.parameters[spec];
    lua::push(state, spec.name);
    if (const auto* flag = std::get_if<bool>(&value)) {
      lua_pushboolean(state, *flag ? 1 : 0);
    } else {
      lua::push(state, spec.whole_ms ? whole_ms(std::get<Duration>(value)) : std::get<std::int64_t>(value));
    }
    lua_rawset(state, -3);
  }
  sandbox.push_export(state, "hinting");
  lua_setmetatable(state, -2);
}

}  // namespace

bool asks(lua::LuaSandbox& sandbox, lua_State* thread, int arguments) {
  using enum lua::LuaSandbox::Pause;
  const lua::LuaSandbox::Pause pause = sandbox.resume(thread, arguments);
  if (pause == raised) throw sandbox.mistake(thread, "raised a table; give `error` a sentence");
  return pause == asked;
}

void run_to_end(lua::LuaSandbox& sandbox, lua_State* thread, int arguments) {
  for (sandbox.renew_budget(Process{1}); asks(sandbox, thread, arguments); arguments = 0) {
    lua_settop(thread, 0);
    sandbox.renew_budget(Process{1});
  }
}

void push_call(lua_State* state, const Call& call, const Rules& rules) {
  lua_createtable(state, 0, 8);
  lua::set_fields(state, call.arguments);
  lua::set_field(state, "op", name_of(call.op));
  lua::set_field(state, "key", rules.name(key_of(call)));
}

Instance::Instance(Definition& definition, const Rules& rules, const char* role,
                   const std::function<void(lua_State*)>& push_extra)
    : definition_(definition), sandbox_(definition.borrow_sandbox()), thread_(sandbox_->new_thread()) {
  lua_State* state = thread_.state;
  sandbox_->push_export(state, "run_file");
  sandbox_->push_file(state);
  run();
  lua_settop(state, 1);
  sandbox_->push_export(state, role);
  lua_insert(state, 1);
  push_parameters(*sandbox_, state, rules);
  push_extra(state);
  run();
  made_ = sandbox_->keep(state);
}

Instance::~Instance() {
  // Before another thread can have the sandbox.
  made_ = {};
  thread_ = {};
  definition_.give_back(std::move(sandbox_));
}

lua_State* Instance::begin(const char* function) {
  lua_State* state = thread_.state;
  lua_settop(state, 0);
  made_.push(state);
  lua::raw_field(state, 1, function);
  lua_remove(state, 1);
  return state;
}

void Instance::run() { run_to_end(*sandbox_, thread_.state, lua_gettop(thread_.state) - 1); }

}  // namespace lockstep::inline workloads::in_lua
