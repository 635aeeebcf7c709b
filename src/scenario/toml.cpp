#include "scenario/toml.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include "base/files.hpp"
#include "scenario/durations.hpp"

namespace lockstep::scenario {
namespace {

constexpr std::size_t largest_file = std::size_t{1} << 20U;
// toml++ recurses once for each part of a dotted key, with no limit of its own, and overflows the stack.
constexpr std::ptrdiff_t most_dots = 10'000;

std::string line_in(const std::string& file, const toml::source_region& source) {
  return fmt::format("{}:{}", file, source.begin.line);
}

// `file` is empty for what a flag gave, which has no lines.
Value converted(const toml::node& node, Value value, const std::string& file, int depth) {
  if (depth > deepest_nesting) value.refuse(fmt::format("values are nested over {} deep", deepest_nesting));
  const auto inner = [&](const toml::node& part, Value place, const toml::source_region& source) {
    if (!file.empty()) place.where = line_in(file, source);
    return converted(part, std::move(place), file, depth + 1);
  };
  if (const auto* table = node.as_table()) {
    for (const auto& [key, member] : *table) {
      value.members().push_back(inner(member, value.child(std::string(key.str())), key.source()));
    }
  } else if (const auto* array = node.as_array()) {
    Value::List items;
    for (const auto& item : *array) items.push_back(inner(item, value, item.source()));
    value.data = std::move(items);
  } else if (const auto* text = node.as_string()) {
    value.data = text->get();
  } else if (const auto* integer = node.as_integer()) {
    value.data = integer->get();
  } else if (const auto* real = node.as_floating_point()) {
    value.data = real->get();
  } else if (const auto* boolean = node.as_boolean()) {
    value.data = boolean->get();
  } else {
    value.refuse(fmt::format("{} is a date or a time, which no key takes; put it in quotes", value.path));
  }
  return value;
}

// The parser's own words for `ttl = 30s` do not lead to the mend.
std::string mend_for_line(std::string_view text, std::size_t line) {
  for (; line > 1; --line) text.remove_prefix(text.find('\n') + 1);
  text = text.substr(0, text.find_first_of("#\r\n"));
  const std::size_t start = text.find_first_not_of("= \t", text.find('='));
  if (start == std::string_view::npos) return "";
  text = text.substr(start, text.find_last_not_of(" \t") + 1 - start);
  const bool bare_name = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz-/.") == std::string_view::npos &&
                         text != "true" && text != "false";
  return bare_name || parse_duration(text) ? fmt::format("; text goes in quotes: \"{}\"", text) : "";
}

std::optional<toml::table> parsed(const std::string& text) {
  if (std::ranges::count(text, '.') > most_dots) return std::nullopt;
  try {
    return toml::parse(text);
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

}  // namespace

Value read_toml(const std::filesystem::path& file) {
  const std::string text = read_text_file(file, largest_file);
  if (std::ranges::count(text, '.') > most_dots) {
    Value{.where = file.string()}.refuse(fmt::format("the file holds over {} dots", most_dots));
  }
  try {
    return converted(toml::parse(text), {.where = file.string()}, file.string(), 0);
  } catch (const toml::parse_error& error) {
    const Value place{.where = line_in(file.string(), error.source())};
    place.refuse(fmt::format("not valid TOML: {}{}", error.description(),
                             mend_for_line(text, error.source().begin.line)));
  }
}

std::optional<Value> parse_toml_value(std::string_view text, const Value& place) {
  // Inside braces, a `#` cannot pass for a comment and drop the rest.
  const auto document = parsed(fmt::format("outer = {{ inner = {} }}", text));
  if (!document || document->size() != 1) return std::nullopt;
  const toml::table& outer = *document->get_as<toml::table>("outer");
  const toml::node& node = *outer.get("inner");
  if (outer.size() != 1 || node.is_date() || node.is_time() || node.is_date_time()) return std::nullopt;
  return converted(node, place, "", 0);
}

std::vector<std::string> parse_toml_key(std::string_view text) {
  const auto document = parsed(fmt::format("outer = {{ {} = 0 }}", text));
  std::vector<std::string> parts;
  if (!document) return parts;
  for (const auto* table = document->get_as<toml::table>("outer"); table != nullptr && !table->empty();) {
    parts.emplace_back(table->cbegin()->first.str());
    table = table->get_as<toml::table>(parts.back());
  }
  return parts;
}

}  // namespace lockstep::scenario
