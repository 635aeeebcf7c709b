#pragma once

#include "base/names.hpp"

// Text as people type and paste it.
namespace lockstep::inline base {

// Without the spaces, no-break ones too, at either end.
std::string_view trimmed(std::string_view text);

// What all spellings of a name share: " GC_Pause" and "gc pause" give "gc-pause".
std::string plain_name(std::string_view typed);

// The one of `names` that was meant; if there is none, what was typed.
std::string name_meant(std::string_view typed, const std::vector<std::string>& names);

inline std::optional<std::size_t> index_meant(std::string_view typed, const std::vector<std::string>& names) {
  const auto found = std::find(names.begin(), names.end(), name_meant(typed, names));
  return found == names.end() ? std::nullopt : std::optional(static_cast<std::size_t>(found - names.begin()));
}

template <typename Enum>
std::optional<Enum> named_as_typed(std::string_view typed) {
  if (const auto exact = named<Enum>(typed)) return exact;
  return named<Enum>(name_meant(typed, all_names<Enum>()));
}

// To append to a parser's error in this line: what is wrong with it that is hard to see, if anything.
std::string hidden_cause(std::string_view line);

// Counted from 1, and without its LF or CRLF. Empty beyond the end.
std::string_view line_of(std::string_view source, std::size_t line);

}  // namespace lockstep::inline base
