#include "targets/lua/lua_arguments.hpp"

#include <numeric>

namespace lockstep::lua {
namespace {

struct PushValue {
  lua_State* state;
  const Call& call;
  const Rules& rules;

  void operator()(std::monostate /*absent*/) const { lua_pushnil(state); }
  void operator()(const auto& plain) const { push(state, plain); }
  void operator()(Key key) const { push(state, rules.name(key)); }
  void operator()(Argument::AllKeys /*all*/) const {
    push_list(state, call.items, [&](const Item& item) { push(state, rules.name(item.key)); });
  }
  void operator()(Argument::AllItems /*all*/) const {
    push_list(state, call.items, [&](const Item& item) {
      lua_createtable(state, 2, 2);
      set_field(state, "key", rules.name(item.key));
      set_field(state, "quantity", item.quantity);
      // By position too, so that table.unpack works on an item.
      push(state, rules.name(item.key));
      lua_rawseti(state, -2, 1);
      push(state, item.quantity);
      lua_rawseti(state, -2, 2);
    });
  }
};

}  // namespace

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

void push_argument(lua_State* state, const Call& call, const Rules& rules) {
  lua_createtable(state, 0, 8);
  set_field(state, "key", rules.name(call.items.front().key));
  set_field(state, "ttl_ms", whole_ms(rules.ttl));
  for (const Argument& argument : call.op->arguments) {
    std::visit(PushValue{state, call, rules}, argument.value(call, rules));
    lua_setfield(state, -2, argument.name);
  }
}

void push_past_calls(lua_State* state, const std::vector<PastCall>& past, const TrialContext& context) {
  push_list(state, past, [&](const PastCall& made) {
    const Complete& result = made.result;
    push_argument(state, result.call, context.rules);
    set_field(state, "op", name_of(result.call.op));
    set_field(state, "outcome", name_of(result.outcome));
    set_field(state, "client", number(made.process));
    set_field(state, "started_ms", context.world.epoch_ms() + whole_ms(result.started));
    set_field(state, "ended_ms", context.world.epoch_ms() + whole_ms(made.ended));
    if (!result.detail.empty()) set_field(state, "reason", result.detail);
    if (result.fence) set_field(state, "fence", *result.fence);
    if (!result.value) return;
    if (result.call.op->returns == OpSpec::Returns::integer) {
      set_field(state, result.call.op->result_name, *result.value);
    } else {
      set_field(state, result.call.op->result_name, subject_text(result.call.op, *result.value));
    }
  });
}

}  // namespace lockstep::lua
