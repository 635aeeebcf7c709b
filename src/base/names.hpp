#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace lockstep::inline base {

// An enum gets names by a function `names_of(Enum)` beside it, which lists them in the enumerators' order.
template <typename Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

template <typename Enum>
std::optional<Enum> named(std::string_view name) {
  const auto names = names_of(Enum{});
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

template <typename Enum>
std::vector<std::string> all_names() {
  const auto names = names_of(Enum{});
  return {names.begin(), names.end()};
}

// Of things that have a `name`, or of pointers to them.
std::vector<std::string> each_name(const auto& things) {
  std::vector<std::string> names;
  for (const auto& thing : things) {
    if constexpr (requires { thing->name; }) {
      names.emplace_back(thing->name);
    } else {
      names.emplace_back(thing.name);
    }
  }
  return names;
}

template <typename... Text>
constexpr std::array<std::string_view, sizeof...(Text)> name_list(Text... names) {
  return {names...};
}

// The integer inside a strong type.
template <typename Enum>
constexpr std::underlying_type_t<Enum> number(Enum value) {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

// Appends the value unless the list has it.
template <typename Value>
void add_once(std::vector<Value>& list, const std::type_identity_t<Value>& value) {
  if (!contains(list, value)) list.push_back(value);
}

}  // namespace lockstep::inline base
