#include "client/lua_values.hpp"

#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include "client/answers.hpp"

namespace lockstep {
namespace {

template <typename Range, typename PushElement>
void push_list(lua_State* state, const Range& range, PushElement push_element) {
  lua_checkstack(state, LUA_MINSTACK);
  lua_createtable(state, static_cast<int>(range.size()), 0);
  lua_Integer index = 0;
  for (const auto& element : range) {
    push_element(element);
    lua_rawseti(state, -2, ++index);
  }
}

void set_lock_fields(lua_State* state, const Call& call, const Rules& rules, Duration wait) {
  push_list(state, call.items, [&](const Item& item) { push(state, rules.name(item.key)); });
  lua_setfield(state, -2, "keys");
  set_field(state, "token", subject_text(call.op, call.subject));
  set_field(state, "wait_ms", whole_ms(wait));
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

void push(lua_State* state, const redis::Reply& reply) {
  using enum redis::Reply::Type;
  if (reply.type == nil) {
    lua_pushboolean(state, 0);
  } else if (reply.type == integer) {
    push(state, reply.integer);
  } else if (reply.type == array) {
    push_list(state, reply.elements, [&](const redis::Reply& element) { push(state, element); });
  } else if (reply.type == error) {
    lua_createtable(state, 0, 1);
    set_field(state, "err", reply.text);
  } else {
    push(state, reply.text);
  }
}

void push(lua_State* state, const Option& option) {
  lua_checkstack(state, LUA_MINSTACK);
  if (const auto* table = std::get_if<Option::Table>(&option.value)) {
    lua_createtable(state, 0, static_cast<int>(table->names.size()));
    for (std::size_t index = 0; index < table->names.size(); ++index) {
      push(state, table->names[index]);
      push(state, table->values[index]);
      lua_rawset(state, -3);
    }
  } else if (const auto* list = std::get_if<Option::List>(&option.value)) {
    push_list(state, *list, [&](const Option& element) { push(state, element); });
  } else if (const auto* flag = std::get_if<bool>(&option.value)) {
    lua_pushboolean(state, *flag ? 1 : 0);
  } else if (const auto* integer = std::get_if<std::int64_t>(&option.value)) {
    push(state, *integer);
  } else if (const auto* real = std::get_if<double>(&option.value)) {
    lua_pushnumber(state, *real);
  } else {
    push(state, std::get<std::string>(option.value));
  }
}

int raw_field(lua_State* state, int table, const char* name) {
  table = lua_absindex(state, table);
  lua_pushstring(state, name);
  return lua_rawget(state, table);
}

std::vector<std::string> field_names(lua_State* state, int table) {
  table = lua_absindex(state, table);
  std::vector<std::string> names;
  for (lua_pushnil(state); lua_next(state, table) != 0; lua_pop(state, 1)) {
    if (lua_type(state, -2) == LUA_TSTRING) names.push_back(text_at(state, -2));
  }
  std::ranges::sort(names);
  return names;
}

std::string text_at(lua_State* state, int index) {
  std::size_t size = 0;
  const char* text = lua_tolstring(state, index, &size);
  return text == nullptr ? std::string() : std::string(text, size);
}

std::optional<std::int64_t> integer_at(lua_State* state, int index) {
  int whole = 0;
  const lua_Integer integer = lua_tointegerx(state, index, &whole);
  return whole != 0 ? std::optional<std::int64_t>(integer) : std::nullopt;
}

std::optional<Duration> milliseconds_at(lua_State* state, int index) {
  int numeric = 0;
  const double count = lua_tonumberx(state, index, &numeric);
  if (numeric == 0 || std::isnan(count)) return std::nullopt;
  return from_milliseconds(count);
}

std::optional<std::string> word_at(lua_State* state, int index) {
  const int type = lua_type(state, index);
  if (type == LUA_TSTRING) return text_at(state, index);
  if (type != LUA_TNUMBER) return std::nullopt;
  const auto integer = integer_at(state, index);
  return integer ? std::to_string(*integer) : fmt::format("{}", lua_tonumber(state, index));
}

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
