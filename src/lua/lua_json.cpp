#include "lua/lua_json.hpp"

#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "lua/lua_values.hpp"

namespace lockstep::lua {
namespace {

using Json = nlohmann::json;

constexpr int deepest = 16;
constexpr std::size_t largest = std::size_t{64} << 10U;

class JsonMaker {
 public:
  explicit JsonMaker(lua_State* state) : state_(state) {}

  Json value_at(int index, int depth) {
    spend(sizeof(double));
    const int type = lua_type(state_, index);
    if (type == LUA_TBOOLEAN) return lua_toboolean(state_, index) != 0;
    if (type == LUA_TSTRING) return string_at(index);
    if (type == LUA_TTABLE) return table_at(lua_absindex(state_, index), depth + 1);
    if (type != LUA_TNUMBER)
      throw InputError(fmt::format("a {}, which is no data", lua_typename(state_, type)));
    if (const auto integer = integer_at(state_, index)) return *integer;
    const double real = lua_tonumber(state_, index);
    return std::isfinite(real) ? Json(real) : Json(fmt::format("{}", real));
  }

 private:
  void spend(std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > largest) throw InputError(fmt::format("a value of over {} KiB", largest >> 10U));
  }

  std::string string_at(int index) {
    std::string text = word_at(state_, index).value_or("");
    spend(text.size());
    return is_utf8(text) ? text : printable(text);
  }

  Json table_at(int table, int depth) {
    if (depth > deepest) throw InputError(fmt::format("a table that is nested over {} deep", deepest));
    lua_checkstack(state_, LUA_MINSTACK);
    const auto length = static_cast<lua_Integer>(lua_rawlen(state_, table));
    Json members = Json::object();
    bool is_list = true;
    for (lua_pushnil(state_); lua_next(state_, table) != 0; lua_pop(state_, 1)) {
      if (lua_isstring(state_, -2) == 0) throw InputError("a table with a key that is no string or number");
      const lua_Integer place = lua_isinteger(state_, -2) != 0 ? lua_tointeger(state_, -2) : 0;
      is_list = is_list && place >= 1 && place <= length;
      const std::string name = string_at(-2);
      members[name] = value_at(-1, depth);
    }
    if (!is_list || std::cmp_not_equal(members.size(), length)) return members;
    Json list = Json::array();
    for (lua_Integer place = 1; place <= length; ++place)
      list.push_back(std::move(members[std::to_string(place)]));
    return list;
  }

  lua_State* state_;
  std::size_t bytes_ = 0;
};

void push_parsed(lua_State* state, const Json& json);

void set_members(lua_State* state, const Json& object) {
  for (const auto& [name, member] : object.get_ref<const Json::object_t&>()) {
    push(state, name);
    push_parsed(state, member);
    lua_rawset(state, -3);
  }
}

void push_parsed(lua_State* state, const Json& json) {
  lua_checkstack(state, LUA_MINSTACK);
  if (json.is_object()) {
    lua_createtable(state, 0, static_cast<int>(json.size()));
    set_members(state, json);
  } else if (json.is_array()) {
    push_list(state, json, [&](const Json& element) { push_parsed(state, element); });
  } else if (json.is_string()) {
    push(state, json.get_ref<const std::string&>());
  } else if (json.is_number_integer()) {
    push(state, json.get<std::int64_t>());
  } else if (json.is_number()) {
    lua_pushnumber(state, json.get<double>());
  } else {
    // Null is false, as a nil reply of Redis is.
    lua_pushboolean(state, json == true ? 1 : 0);
  }
}

}  // namespace

JsonText json_at(lua_State* state, int index) { return {JsonMaker(state).value_at(index, 0).dump()}; }

void push_json(lua_State* state, const JsonText& json) {
  if (json.text.empty()) {
    lua_pushnil(state);
  } else {
    push_parsed(state, Json::parse(json.text));
  }
}

void set_fields(lua_State* state, const JsonText& object) {
  if (object.text.starts_with('{')) set_members(state, Json::parse(object.text));
}

}  // namespace lockstep::lua
