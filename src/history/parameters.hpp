#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/names.hpp"
#include "base/time.hpp"

namespace lockstep::inline history {

// Every integer and enum is kept as std::int64_t.
using ParameterValue =
    std::variant<std::monostate, bool, std::int64_t, double, Duration, std::vector<std::int64_t>>;

// The typed name of one of a workload's parameters, each of which has a slot of its own.
template <typename Type>
struct Parameter {
  using Stored = std::conditional_t<std::is_enum_v<Type> || std::is_same_v<Type, int>, std::int64_t, Type>;

  std::size_t slot = 0;
  std::string_view name;
  Type fallback{};
};

// Where a parameter may be given, and within which limits.
struct ParameterSpec {
  // Of an integer, a list's items, or a duration in nanoseconds. A real number is a share below 1.
  std::int64_t least = 0;
  std::int64_t most = 0;
  bool whole_ms = false;
  bool in_scenario = true;  // in the workload's table, where it outranks the recipe
  bool in_recipe = false;
  bool in_history = false;    // checks need it
  bool needed = false;        // a history must give it
  bool no_default = false;    // its fallback lies beyond its limits, and stands for "not given"
  std::string_view replaces;  // an earlier parameter, which must not be given with it

  std::size_t slot = 0;
  std::string_view name;
  ParameterValue fallback;
  std::vector<std::string> choices;  // of an enum
};

template <typename Type>
ParameterSpec declare(const Parameter<Type>& parameter, ParameterSpec spec = {}) {
  spec.slot = parameter.slot;
  spec.name = parameter.name;
  spec.fallback = static_cast<typename Parameter<Type>::Stored>(parameter.fallback);
  if constexpr (std::is_enum_v<Type>) spec.choices = all_names<Type>();
  return spec;
}

// The values of one workload's parameters. One that was not given has its fallback.
struct Parameters {
  template <typename Type>
  Type operator[](const Parameter<Type>& parameter) const {
    const auto* value = std::get_if<typename Parameter<Type>::Stored>(&slots[parameter.slot]);
    return value == nullptr ? parameter.fallback : static_cast<Type>(*value);
  }
  const ParameterValue& operator[](const ParameterSpec& spec) const {
    return has(spec) ? slots.at(spec.slot) : spec.fallback;
  }
  [[nodiscard]] bool has(const auto& parameter) const { return slots.at(parameter.slot).index() != 0; }

  template <typename Type>
  void set(const Parameter<Type>& parameter, std::type_identity_t<Type> value) {
    slots.at(parameter.slot) = static_cast<typename Parameter<Type>::Stored>(value);
  }

  bool operator==(const Parameters&) const = default;

  std::array<ParameterValue, 12> slots;
};

}  // namespace lockstep::inline history
