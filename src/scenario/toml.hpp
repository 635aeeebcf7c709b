#pragma once

#include <filesystem>

#include "scenario/value.hpp"

namespace lockstep::scenario {

Value read_toml(const std::filesystem::path& file);

// One TOML value, placed at `place`; nothing if the text is anything else, or is a date.
std::optional<Value> parse_toml_value(std::string_view text, const Value& place);

// The parts of a dotted key; none if the text is not one.
std::vector<std::string> parse_toml_key(std::string_view text);

}  // namespace lockstep::scenario
