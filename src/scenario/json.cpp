#include <limits>

#include <nlohmann/json.hpp>

#include "scenario/value.hpp"

namespace lockstep::scenario {
namespace {

using Json = nlohmann::json;

// A scenario's own, an adapter's options, and the defaults.
constexpr std::size_t most_json_values = 250'000;

Value from_json(const Json& json, Value value, SizeGuard& guard, int depth) {
  guard.admit(value, depth, json.is_object() ? json.size() : 0);
  constexpr std::uint64_t largest_integer = std::numeric_limits<std::int64_t>::max();
  if (json.is_object()) {
    for (const auto& [key, member] : json.get_ref<const Json::object_t&>()) {
      value.members().push_back(from_json(member, value.child(key), guard, depth + 1));
    }
  } else if (json.is_array()) {
    Value::List items;
    for (const Json& item : json) items.push_back(from_json(item, value, guard, depth + 1));
    value.data = std::move(items);
  } else if (json.is_string()) {
    value.data = json.get<std::string>();
  } else if (json.is_boolean()) {
    value.data = json.get<bool>();
  } else if (json.is_number_float()) {
    value.data = json.get<double>();
  } else if (json.is_null() || (json.is_number_unsigned() && json.get<std::uint64_t>() > largest_integer)) {
    value.refuse("{} cannot be {}", value.path.empty() ? "the scenario" : value.path, json.dump());
  } else {
    value.data = json.get<std::int64_t>();
  }
  return value;
}

struct ToJson {
  Json operator()(const Value::Table& table) const {
    Json object = Json::object();
    for (const Value& member : table.members) object[member.key] = std::visit(*this, member.data);
    return object;
  }
  Json operator()(const Value::List& items) const {
    Json array = Json::array();
    for (const Value& item : items) array.push_back(std::visit(*this, item.data));
    return array;
  }
  Json operator()(const auto& scalar) const { return scalar; }
};

}  // namespace

Value parse_json(const std::string& text, const std::string& origin) {
  const Value root{.where = origin};
  const Json json = Json::parse(text, nullptr, false);
  if (json.is_discarded()) root.refuse("the scenario is not valid JSON");
  SizeGuard guard(most_json_values);
  return from_json(json, root, guard, 0);
}

std::string write_json(const Value& value) {
  // A recipe is named after its file, and a file's name need not be UTF-8.
  return std::visit(ToJson{}, value.data).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lockstep::scenario
