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

}  // namespace

Value parse_json(const std::string& text, const std::string& origin) {
  const Value root{.where = origin};
  const Json json = Json::parse(text, nullptr, false);
  if (json.is_discarded()) root.refuse("the scenario is not valid JSON");
  SizeGuard guard(most_json_values);
  return from_json(json, root, guard, 0);
}

}  // namespace lockstep::scenario
