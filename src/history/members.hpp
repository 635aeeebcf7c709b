#pragma once

#include <charconv>
#include <span>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "history/fields.hpp"
#include "history/source.hpp"

namespace lockstep::inline history::reading {

using Json = nlohmann::ordered_json;
using KeyNumbers = std::unordered_map<std::string, Key>;

inline std::string quote(std::string_view text) {
  constexpr std::size_t longest = 80;
  return '"' + printable(text.substr(0, longest)) + '"';
}

// The place in `names` of the one that was meant.
inline std::size_t index_named(std::string_view what, std::string_view name,
                               const std::vector<std::string>& names) {
  if (const auto index = index_meant(name, names)) return *index;
  throw BadLine(fmt::format("unknown {} {}{}", what, quote(name), suggestion(name, names)));
}

// Fills fields from the members of one JSON object.
class Members {
 public:
  Members(const Json& object, std::string_view what, const KeyNumbers& keys) : object_(object), keys_(keys) {
    if (!object.is_object()) throw BadLine(fmt::format("{} must be a JSON object", what));
  }

  const Json& at(std::string_view name) {
    if (const Json* member = find(name)) return *member;
    throw BadLine(fmt::format("\"{}\" is missing", name));
  }

  template <typename Type>
  Type get(std::string_view name) {
    Type field{};
    required(name, field);
    return field;
  }

  void heading(const auto& /*field*/) {}
  void required(std::string_view name, auto& field) { take(at(name), field); }

  template <typename Type>
  void optional(std::string_view name, Type& field, const Type& usual = Type()) {
    field = usual;
    if (const Json* member = find(name); member != nullptr && !member->is_null()) take(*member, field);
  }

  void added(std::string_view name, auto& field) { optional(name, field); }
  void unsaved(const auto& /*field*/) {}
  void declared(const std::vector<Field>& fields, auto& values) {
    for (const Field& field : fields) {
      const Json* member = field.usual ? find(field.name) : &at(field.name);
      std::int64_t& value = values.at(field.slot);
      if (field.usual && (member == nullptr || member->is_null())) {
        value = *field.usual;
      } else if (field.type == Field::Type::flag) {
        value = taken<bool>(*member) ? 1 : 0;
      } else {
        value =
            field.type == Field::Type::key ? number(taken<Key>(*member)) : integer(*member, field.choices);
      }
    }
  }
  // `name` must outlive this.
  void parameter(std::string_view name, const ParameterSpec& spec, ParameterValue& value) {
    const Json* member = find(name);
    if (member == nullptr || member->is_null()) return;
    if (std::holds_alternative<bool>(spec.fallback)) {
      value = taken<bool>(*member);
    } else if (std::holds_alternative<Duration>(spec.fallback)) {
      value = taken<Duration>(*member);
    } else {
      value = integer(*member, spec.choices);
    }
  }

  // A misspelt member must not pass for one that was left out.
  void fill(auto& record, std::span<const std::string_view> ignored = {}) {
    fields::list(*this, record);
    for (auto member = object_.begin(); member != object_.end(); ++member) {
      if (contains(asked_, member.key()) || contains(ignored, member.key())) continue;
      asked_.insert(asked_.end(), ignored.begin(), ignored.end());
      throw BadLine(fmt::format("unknown member {}{}", quote(member.key()),
                                suggestion(member.key(), {asked_.begin(), asked_.end()})));
    }
  }

 private:
  const Json* find(std::string_view name) {
    asked_.push_back(name);
    for (auto member = object_.begin(); member != object_.end(); ++member) {
      if (member.key() == name) return &*member;
    }
    return nullptr;
  }

  [[nodiscard]] std::int64_t integer(const Json& json, const std::vector<std::string>& choices) const {
    if (choices.empty()) return taken<std::int64_t>(json);
    return static_cast<std::int64_t>(index_named(asked_.back(), taken<std::string>(json), choices));
  }

  void expect(bool holds, std::string_view wanted) const {
    if (!holds) throw BadLine(fmt::format("\"{}\" must be {}", asked_.back(), wanted));
  }

  void take(const Json& json, bool& flag) const {
    expect(json.is_boolean(), "true or false");
    flag = json.get<bool>();
  }

  template <std::signed_integral Integer>
  void take(const Json& json, Integer& integer) const {
    expect(json.is_number_integer(), "an integer");
    expect(json.is_number_unsigned() ? std::in_range<Integer>(json.get<std::uint64_t>())
                                     : std::in_range<Integer>(json.get<std::int64_t>()),
           "nearer to zero");
    integer = json.get<Integer>();
  }

  void take(const Json& json, Duration& duration) const {
    duration = Duration(taken<std::int64_t>(json));
    expect(-never <= duration && duration <= never, "nearer to zero");
  }

  void take(const Json& json, std::string& text) const {
    if (json.is_string()) {
      text = json.get<std::string>();
      return;
    }
    constexpr std::string_view wanted = R"(a string, or {"hex": "pairs of digits"})";
    expect(json.is_object() && json.size() == 1 && json.begin().key() == "hex" && json.front().is_string(),
           wanted);
    const auto& hex = json.front().get_ref<const std::string&>();
    expect(hex.size() % 2 == 0, wanted);
    for (const char* pair = hex.data(); pair != hex.data() + hex.size(); pair += 2) {
      unsigned char byte = 0;
      expect(std::from_chars(pair, pair + 2, byte, 16).ptr == pair + 2, wanted);
      text += static_cast<char>(byte);
    }
  }

  void take(const Json& json, Key& key) const {
    const auto name = taken<std::string>(json);
    const auto found = keys_.find(name);
    if (found == keys_.end()) throw BadLine(fmt::format("the header does not list the key {}", quote(name)));
    key = found->second;
  }

  template <typename Enum>
    requires std::is_enum_v<Enum>
  void take(const Json& json, Enum& value) const {
    if constexpr (requires { names_of(value); }) {
      const auto name = taken<std::string>(json);
      const auto exact = named<Enum>(name);
      value = exact ? *exact : static_cast<Enum>(index_named(asked_.back(), name, all_names<Enum>()));
    } else {
      value = Enum{taken<std::underlying_type_t<Enum>>(json)};
    }
  }

  static void take(const Json& json, JsonText& value) { value.text = json.dump(); }
  void take(const Json& json, Item& item) const { Members(json, "an item", keys_).fill(item); }

  template <typename Value>
  void take(const Json& json, std::optional<Value>& value) const {
    value = taken<Value>(json);
  }

  void take(const Json& json, std::ranges::range auto& list) const {
    if (!json.is_array()) {
      take(json, list.emplace_back());
      return;
    }
    for (const Json& element : json) take(element, list.emplace_back());
  }

  template <typename Value>
  [[nodiscard]] Value taken(const Json& json) const {
    Value value{};
    take(json, value);
    return value;
  }

  const Json& object_;
  const KeyNumbers& keys_;
  boost::container::small_vector<std::string_view, 16> asked_;
};

}  // namespace lockstep::inline history::reading
