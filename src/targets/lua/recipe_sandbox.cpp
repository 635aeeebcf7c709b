#include "targets/lua/recipe_sandbox.hpp"

#include <numeric>

#include "lua/lua_values.hpp"

namespace lockstep::lua {
namespace {

// The table that becomes `c`.
void push_client_fields(lua_State* state, const ClientOptions& client_options) {
  lua_createtable(state, 0, 4);
  set_field(state, "id", number(client_options.process));
  set_field(state, "options", client_options.options);
  set_field(state, "prefix", client_options.prefix);
  std::vector<int> nodes(static_cast<std::size_t>(client_options.nodes));
  std::iota(nodes.begin(), nodes.end(), 1);
  push_list(state, nodes, [&](int node) { push(state, node); });
  lua_setfield(state, -2, "nodes");
}

}  // namespace

void RecipeSandbox::define_defaults(std::string_view source) {
  const LuaThread thread = new_thread();
  push_export(thread.state, "define_defaults");
  push(thread.state, source);
  renew_budget(Process::harness);
  resume(thread.state, 1);
}

RecipeSandbox::Instance RecipeSandbox::instantiate(const ClientOptions& client_options) {
  const LuaThread thread = new_thread();
  lua_State* state = thread.state;
  push_export(state, "instantiate");
  push_file(state);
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

const std::string& RecipeSandbox::sha_of(std::string_view source) {
  constexpr std::size_t most_remembered = 1000;
  if (const auto known = shas_.find(source); known != shas_.end()) return known->second;
  if (shas_.size() == most_remembered) shas_.clear();
  return shas_.emplace(source, redis::script_sha(source)).first->second;
}

}  // namespace lockstep::lua
