#include "targets/lua/lua_calls.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/findings.hpp"
#include "lua/lua_json.hpp"
#include "lua/lua_values.hpp"
#include "targets/lua/answers.hpp"
#include "targets/lua/lua_commands.hpp"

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

// What a recipe says goes into the history, call after call.
std::string remark_at(lua_State* state, int index) {
  constexpr std::size_t longest = std::size_t{16} << 10U;
  std::size_t size = 0;
  const char* text = lua_tolstring(state, index, &size);
  return text == nullptr ? std::string() : std::string(text, std::min(size, longest));
}

std::string described(lua_State* state, int index) {
  constexpr std::size_t longest = 40;
  switch (lua_type(state, index)) {
    case LUA_TNONE:
    case LUA_TNIL:
      return "nothing";
    case LUA_TBOOLEAN:
      return lua_toboolean(state, index) != 0 ? "true" : "false";
    case LUA_TNUMBER:
      return "the number " + text_at(state, index);
    case LUA_TSTRING:
      return '"' + text_at(state, index).substr(0, longest) + '"';
    default:
      return std::string("a ") + luaL_typename(state, index);
  }
}

// Replaces a table at index 1 by its field.
void unwrap(lua_State* state, const char* field) {
  if (!lua_istable(state, 1)) return;
  raw_field(state, 1, field);
  lua_replace(state, 1);
}

void read_refusal(lua_State* state, Complete& result) {
  result.outcome = Outcome::fail;
  result.detail = remark_at(state, 2);
  if (!result.detail.empty()) result.cause = Cause::gave_up;
}

void read_grant(lua_State* state, Complete& result) {
  if (!lua_istable(state, 1)) return;
  if (raw_field(state, 1, "fence") != LUA_TNIL) {
    result.fence = integer_at(state, -1);
    if (!result.fence)
      throw InputError("returned a `fence` that is " + described(state, -1) + ", not a whole number");
  }
  if (raw_field(state, 1, "lease_ms") != LUA_TNIL) {
    result.lease = milliseconds_at(state, -1);
    if (!result.lease)
      throw InputError("returned a `lease_ms` that is " + described(state, -1) + ", not a number");
  }
}

void read_integer(lua_State* state, Complete& result) {
  unwrap(state, result.call.op->result_name);
  result.value = integer_at(state, 1);
  if (!result.value) throw InputError("returned " + described(state, 1) + ", but must return a whole number");
}

void read_subject_or_nil(lua_State* state, Complete& result) {
  const Op op = result.call.op;
  unwrap(state, op->result_name);
  if (lua_toboolean(state, 1) == 0) return;
  if (lua_isstring(state, 1) == 0)
    throw InputError(
        fmt::format("returned {}; write `return {{ {} = ... }}`", described(state, 1), op->result_name));
  result.value = subject_in(word_at(state, 1).value_or(""), op);
}

void read_subject(lua_State* state, Complete& result) {
  const Op op = result.call.op;
  read_grant(state, result);
  unwrap(state, op->result_name);
  if (lua_isboolean(state, 1) && lua_toboolean(state, 1) == 0) {
    result = {.call = result.call, .started = result.started, .outcome = Outcome::fail};
  } else if (lua_type(state, 1) == LUA_TSTRING) {
    result.value = subject_in(word_at(state, 1).value_or(""), op);
  } else {
    throw InputError(fmt::format("returned {0} as its {1}; write `return {{ {1} = ... }}`, or `return false`",
                                 described(state, 1), op->result_name));
  }
}

// A table without the result's name is the result itself, such as a list from Redis.
void read_any(lua_State* state, Complete& result) {
  const char* name = result.call.op->result_name;
  if (lua_istable(state, 1) && raw_field(state, 1, name) != LUA_TNIL) {
    lua_replace(state, 1);
  } else if (lua_istable(state, 1)) {
    const std::vector<std::string> fields = field_names(state, 1);
    if (fields.size() == 1 && nearest(fields.front(), {name}))
      throw InputError(
          fmt::format(R"(returned a table with `{}`; did you mean "{}"?)", printable(fields.front()), name));
  }
  try {
    result.answer = json_at(state, 1);
  } catch (const InputError& error) {
    throw InputError(fmt::format("returned {}", error.what()));
  }
  if (result.answer.text == "false" || result.answer.text == "[]") result.answer = {};
}

void read_findings(lua_State* state, Complete& result) {
  std::vector<std::string> findings;
  const int type = lua_type(state, 1);
  if (type == LUA_TSTRING) {
    findings.push_back(remark_at(state, 1));
  } else if (type == LUA_TTABLE) {
    if (const auto names = field_names(state, 1); !names.empty()) {
      throw InputError("returned a table with the field `" + names.front() +
                       "`; return a list of findings, as strings");
    }
    for (lua_Integer index = 1; findings.size() < most_findings && lua_rawgeti(state, 1, index) != LUA_TNIL;
         ++index) {
      findings.push_back(lua_isstring(state, -1) != 0 ? remark_at(state, -1) : described(state, -1));
      lua_pop(state, 1);
    }
  } else if (lua_toboolean(state, 1) == 0 && lua_isstring(state, 2) != 0) {
    findings.push_back(remark_at(state, 2));
  } else if (type == LUA_TBOOLEAN && lua_toboolean(state, 1) == 0) {
    findings.emplace_back("`verify` returned false");
  } else if (type != LUA_TNIL && type != LUA_TBOOLEAN) {
    throw InputError("returned " + described(state, 1) +
                     "; return nothing if all is well, else a finding as a string");
  }
  if (!findings.empty()) result.outcome = Outcome::fail;
  result.detail = joined(findings, "\n");
}

void read_yes_or_no(lua_State* state, Complete& result) {
  if (lua_type(state, 1) == LUA_TNUMBER) {
    throw InputError(
        "returned " + described(state, 1) +
        ", but the answer is yes or no, and Lua takes 0 as true; compare it, as in `return ... == 1`");
  }
  if (lua_isfunction(state, 1)) throw InputError("returned a function; return true or false");
  read_grant(state, result);
}

}  // namespace

void push_argument(lua_State* state, const Call& call, const Rules& rules) {
  lua_createtable(state, 0, 8);
  set_field(state, "key", rules.name(call.items.front().key));
  set_field(state, "ttl_ms", whole_ms(rules.ttl));
  for (const Argument& argument : call.op->arguments) {
    std::visit(PushValue{state, call, rules}, argument.value(call, rules));
    lua_setfield(state, -2, argument.name);
  }
  set_fields(state, call.arguments);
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
    push_json(state, result.answer);
    lua_setfield(state, -2, result.call.op->result_name);
    if (!result.value) return;
    if (result.call.op->returns == OpSpec::Returns::integer) {
      set_field(state, result.call.op->result_name, *result.value);
    } else {
      set_field(state, result.call.op->result_name, subject_text(result.call.op, *result.value));
    }
  });
}

void read_returned(lua_State* state, Complete& result) {
  using enum OpSpec::Returns;
  lua_settop(state, 2);
  const OpSpec::Returns returns = result.call.op->returns;
  result.outcome = Outcome::ok;
  if (returns == nothing) {
    // A bare `false` may be the nil reply of its last command.
    const bool gave_up = lua_toboolean(state, 1) == 0 && !remark_at(state, 2).empty();
    if (gave_up && result.call.op->declared_in_lua) read_refusal(state, result);
    return;
  }
  const bool refused =
      lua_toboolean(state, 1) == 0 && (returns != nothing_or_refusal || lua_isboolean(state, 1));
  if (returns == findings) {
    read_findings(state, result);
  } else if (returns == integer) {
    read_integer(state, result);
  } else if (refused) {
    read_refusal(state, result);
  } else if (returns == subject_or_nil) {
    read_subject_or_nil(state, result);
  } else if (returns == subject) {
    read_subject(state, result);
  } else if (returns == any) {
    read_any(state, result);
  } else if (returns == yes_or_no) {
    read_yes_or_no(state, result);
  }
}

Failure read_raised(lua_State* state) {
  const int table = lua_gettop(state);
  raw_field(state, table, "kind");
  const auto kind = named<Cause>(remark_at(state, -1));
  // An error inside an array, passed on as it is, is the server's too.
  if (raw_field(state, table, "err") == LUA_TSTRING) return {Cause::server, remark_at(state, -1)};
  raw_field(state, table, "place");
  const std::string place = kind == Cause::server ? remark_at(state, -1) : "";
  raw_field(state, table, "message");
  const bool ours = kind == Cause::server || kind == Cause::connection || kind == Cause::timeout;
  return {ours ? kind.value_or(Cause::raised) : Cause::raised, placed_error(place, remark_at(state, -1))};
}

}  // namespace lockstep::lua
