#pragma once

#include <cstdint>

#include "base/names.hpp"

// Text as people type and paste it.
namespace lockstep {

inline constexpr std::string_view no_break_space = "\xc2\xa0";

// Without the spaces, no-break ones too, at either end.
std::string_view trimmed(std::string_view text);

// What all spellings of a name share: " GC_Pause" and "gc pause" give "gc-pause".
std::string plain_name(std::string_view typed);

// The one of `names` that was meant; if there is none, what was typed.
std::string name_meant(std::string_view typed, const std::vector<std::string>& names);

template <typename Enum>
std::optional<Enum> named_as_typed(std::string_view typed) {
  if (const auto exact = named<Enum>(typed)) return exact;
  return named<Enum>(name_meant(typed, all_names<Enum>()));
}

enum class Language : std::uint8_t { toml, lua, json };

// Outside quotes, no-break spaces become spaces, and lines lose their trailing spaces and end in a line feed.
// Lua's [[...]] counts as outside, since that is where a recipe keeps its scripts.
std::string tidied(std::string_view source, Language language);

// To append to a syntax error in that line, counted from 1: what is wrong with it that is hard to see.
std::string hidden_cause(std::string_view source, std::size_t line);

// Without its line feed. Empty beyond the end.
std::string_view line_of(std::string_view source, std::size_t line);

}  // namespace lockstep
