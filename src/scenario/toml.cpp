#include <set>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "base/text.hpp"
#include "base/time.hpp"
#include "os/files.hpp"
#include "scenario/value.hpp"
#include "workloads/table.hpp"

namespace lockstep::scenario {
namespace {

constexpr std::size_t largest_file = std::size_t{1} << 20U;
constexpr std::size_t most_toml_values = 100'000;
// toml++ recurses once for each part of a dotted key, with no limit of its own, and overflows the stack.
constexpr std::ptrdiff_t most_dots = 10'000;

std::string line_in(const std::string& file, const toml::source_region& source) {
  return fmt::format("{}:{}", file, source.begin.line);
}

// `file` is empty for what a flag gave, which has no lines.
Value converted(const toml::node& node, Value value, const std::string& file, SizeGuard& guard, int depth) {
  const auto* table = node.as_table();
  guard.admit(value, depth, table == nullptr ? 0 : table->size());
  const auto inner = [&](const toml::node& part, Value place, const toml::source_region& source) {
    if (!file.empty()) place.where = line_in(file, source);
    return converted(part, std::move(place), file, guard, depth + 1);
  };
  if (table != nullptr) {
    std::set<std::string> keys;
    for (const auto& [typed, member] : *table) {
      const Value& added = value.members().emplace_back(
          inner(member, value.child(key_meant(value, typed.str())), typed.source()));
      if (!keys.insert(added.key).second) added.refuse(added.path + " is given twice, in two spellings");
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
    value.refuse("{} is a date or a time, which no key takes; put it in quotes", value.path);
  }
  return value;
}

Value converted(const toml::node& node, Value value, const std::string& file) {
  SizeGuard guard(most_toml_values);
  return converted(node, std::move(value), file, guard, 0);
}

// The parser's own words for `ttl = 30s` do not lead to the fix.
std::string fix_for_line(std::string_view source, std::size_t line) {
  std::string_view text = line_of(source, line);
  if (std::string cause = hidden_cause(text); !cause.empty()) return cause;
  text = text.substr(0, text.find('#'));
  if (!contains(text, '=')) return "";
  text = trimmed(text.substr(text.find('=') + 1));
  const std::string name = plain_name(text);
  if (name.empty() || text == "true" || text == "false") return "";
  if (contains(name_list("true", "false", "yes", "no"), name)) return "; write true or false";
  const bool bare_name = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz-/.") == std::string::npos;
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

std::string key_meant(const Value& table, std::string_view typed) {
  const std::string path = table.path + '.';
  if (path.starts_with("options.") || path.starts_with("recipes.options.") || path == "expect." ||
      contains_any(path, name_list(".env.", ".headers.", ".json.", ".form.", ".save.")) ||
      path == "service." || path == "servers.")
    return std::string(typed);
  std::string key = plain_name(typed);
  if (path != "tolerate." || find_check(key) == nullptr) std::ranges::replace(key, '-', '_');
  return key;
}

Value read_toml(const std::filesystem::path& file) {
  const std::string text = read_text_file(file, largest_file);
  if (std::ranges::count(text, '.') > most_dots) {
    Value{.where = file.string()}.refuse("the file holds over {} dots", most_dots);
  }
  try {
    return converted(toml::parse(text), {.where = file.string()}, file.string());
  } catch (const toml::parse_error& error) {
    const Value place{.where = line_in(file.string(), error.source())};
    if (error.description().find("utf-8") != std::string_view::npos)
      place.refuse("the file is not UTF-8 text, so save it as UTF-8");
    place.refuse("not valid TOML: {}{}", error.description(), fix_for_line(text, error.source().begin.line));
  }
}

std::optional<Value> parse_toml_value(std::string_view text, const Value& place) {
  // Inside braces, a `#` cannot pass for a comment and drop the rest.
  const auto document = parsed(fmt::format("outer = {{ inner = {} }}", text));
  if (!document || document->size() != 1) return std::nullopt;
  const toml::table& outer = *document->get_as<toml::table>("outer");
  const toml::node& node = *outer.get("inner");
  if (outer.size() != 1 || node.is_date() || node.is_time() || node.is_date_time()) return std::nullopt;
  return converted(node, place, "");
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
