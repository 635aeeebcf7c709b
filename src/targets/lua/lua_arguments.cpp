#include "targets/lua/lua_arguments.hpp"

#include <numeric>

namespace lockstep {
namespace {

void set_lock_fields(lua_State* state, const Call& call, const Rules& rules, Duration wait) {
  push_list(state, call.items, [&](const Item& item) { push(state, rules.name(item.key)); });
  lua_setfield(state, -2, "keys");
  set_field(state, "token", subject_text(call.op, call.subject));
  set_field(state, "wait_ms", whole_ms(call.wait.value_or(wait)));
  set_field(state, "permits", rules.permits);
}

void set_stock_fields(lua_State* state, const Call& call, const Rules& rules) {
  set_field(state, "per_user", rules.per_user);
  if (call.op == Op::fill) set_field(state, "initial", call.items.front().quantity);
  if (call.op == Op::fill || call.op == Op::read) return;
  set_field(state, "quantity", call.items.front().quantity);
  set_field(state, "id", subject_text(call.op, call.subject));
  set_field(state, "user", user_text(call.user));
  if (call.op == Op::transfer) {
    set_field(state, "to", rules.name(call.items.back().key));
    return;
  }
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
  lua_setfield(state, -2, "items");
}

void set_limiter_fields(lua_State* state, const Call& call, const Rules& rules) {
  set_field(state, "id", subject_text(call.op, call.subject));
  set_field(state, "cost", call.items.front().quantity);
  set_field(state, "limit", rules.limit);
  set_field(state, "window_ms", whole_ms(rules.window));
  set_field(state, "burst", rules.burst);
}

}  // namespace

void push_client_fields(lua_State* state, const Briefing& briefing) {
  lua_createtable(state, 0, 4);
  set_field(state, "id", number(briefing.process));
  set_field(state, "options", briefing.options);
  set_field(state, "prefix", briefing.prefix);
  std::vector<int> nodes(static_cast<std::size_t>(briefing.nodes));
  std::iota(nodes.begin(), nodes.end(), 1);
  push_list(state, nodes, [&](int node) { push(state, node); });
  lua_setfield(state, -2, "nodes");
}

void push_argument(lua_State* state, const Call& call, const Rules& rules, Duration wait) {
  lua_createtable(state, 0, 8);
  set_field(state, "key", rules.name(call.items.front().key));
  set_field(state, "ttl_ms", whole_ms(rules.ttl));
  switch (rules.workload) {
    case Workload::lock:
      set_lock_fields(state, call, rules, wait);
      break;
    case Workload::stock:
      set_stock_fields(state, call, rules);
      break;
    case Workload::limiter:
      set_limiter_fields(state, call, rules);
      break;
    case Workload::cas_register:
      if (call.op != Op::read) set_field(state, "value", subject_text(call.op, call.subject));
      if (call.op == Op::cas) set_field(state, "expected", subject_text(call.op, call.expected));
      break;
    case Workload::queue:
      if (call.subject != 0) set_field(state, "task", subject_text(call.op, call.subject));
      break;
  }
}

void push_past_calls(lua_State* state, const std::vector<PastCall>& past, const Stage& stage, Duration wait) {
  push_list(state, past, [&](const PastCall& made) {
    const Complete& result = made.result;
    push_argument(state, result.call, stage.rules, wait);
    set_field(state, "op", name_of(result.call.op));
    set_field(state, "outcome", name_of(result.outcome));
    set_field(state, "client", number(made.process));
    set_field(state, "started_ms", stage.world.epoch_ms() + whole_ms(result.started));
    set_field(state, "ended_ms", stage.world.epoch_ms() + whole_ms(made.ended));
    if (!result.detail.empty()) set_field(state, "reason", result.detail);
    if (result.fence) set_field(state, "fence", *result.fence);
    if (!result.value) return;
    if (stage.rules.workload == Workload::stock) {
      set_field(state, "value", *result.value);
    } else {
      set_field(state, result.call.op == Op::claim ? "task" : "value",
                subject_text(result.call.op, *result.value));
    }
  });
}

}  // namespace lockstep
