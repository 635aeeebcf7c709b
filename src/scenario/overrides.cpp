#include <fmt/format.h>

#include "base/text.hpp"
#include "scenario/value.hpp"

namespace lockstep::scenario {
namespace {

Value flag(std::string_view name, std::string_view argument) {
  return {.where = fmt::format("--{} {}", name, argument.empty() ? "''" : argument), .from_flag = true};
}

Value with_text(Value place, std::string text) {
  place.data = std::move(text);
  return place;
}

bool takes_names(const std::vector<std::string>& path) {
  if (path.size() == 2) return path[0] == "tolerate" || path[0] == "expect";
  return path.size() == 1 && contains(name_list("recipes", "faults", "require"), path[0]);
}

Value assigned_value(const Value& place, const std::string& text, bool as_names) {
  // Braces alone open a key with a hash tag.
  const bool meant_as_toml =
      text.find_first_of("[\"'") == 0 || (text.starts_with('{') && text.find('=') != std::string::npos);
  if (auto value = parse_toml_value(text, place)) {
    if (!meant_as_toml && !value->is_table()) value->spelling = text;
    return *value;
  }
  if (meant_as_toml) place.refuse("{} is not a valid TOML value; text goes in quotes", text);
  if (printable(text) != text) place.refuse("the value holds control characters, or is not UTF-8");
  return as_names ? with_names(place, text) : with_text(place, text);
}

void apply_set(Value& root, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string key = assignment.substr(0, equals);
  auto path = parse_toml_key(key);
  Value place = flag("set", key);
  if (equals == std::string::npos || path.empty()) place.refuse("write KEY=VALUE, as in lock.ttl=2s");
  if (path.size() > deepest_nesting) place.refuse("the key has over {} parts", deepest_nesting);

  Value* table = &root;
  for (std::size_t i = 0; i + 1 < path.size(); ++i) {
    path[i] = key_meant(place, path[i]);
    place = place.child(path[i]);
    Value* found = table->find(path[i]);
    table = found == nullptr ? &table->put(place) : found;
    if (!table->is_table()) place.refuse("{} is not a table", place.path);
  }
  path.back() = key_meant(place, path.back());
  const std::string text = assignment.substr(equals + 1);
  table->put(assigned_value(place.child(path.back()), text, takes_names(path)));
}

}  // namespace

Value with_names(Value place, std::string_view text) {
  Value::List names;
  for (take_run(text, " "); !text.empty(); take_run(text, ", ")) {
    const std::string_view name = text.substr(0, text.find(','));
    text.remove_prefix(name.size());
    names.push_back(with_text(place, std::string(trimmed(name))));
  }
  place.data = std::move(names);
  return place;
}

void apply_overrides(Value& root, const Overrides& overrides) {
  for (const auto& assignment : overrides.sets) apply_set(root, assignment);

  const auto put_word = [&](const std::string& key, const std::optional<std::string>& argument) {
    if (!argument) return;
    Value& value = root.put(with_text(flag(key, *argument).child(key), *argument));
    if (const auto whole = parse_integer(trimmed(*argument))) value.data = *whole;
    value.spelling = argument;
  };
  put_word("mode", overrides.mode);
  if (overrides.live_by_default && root.find("mode") == nullptr) put_word("mode", "live");
  put_word("clients", overrides.clients);
  put_word("seed", overrides.seed);
  put_word("trials", overrides.trials);
  put_word("duration", overrides.duration);

  const auto put_names = [&](const std::string& key, const std::optional<std::string>& argument) {
    if (argument) root.put(with_names(flag(key, *argument).child(key), *argument));
  };
  put_names("faults", overrides.faults);
  if (overrides.faults && root.needed("faults").items().empty()) {
    root.needed("faults").refuse("no fault is named; for a run without faults, write --faults none");
  }
  put_names("require", overrides.require);

  if (overrides.sweep) root.put(Value{.where = "--sweep", .from_flag = true}.child("sweep")).data = true;

  if (overrides.recipes.empty() && overrides.adapters.empty()) return;
  Value::List recipes;
  for (const auto& name : overrides.recipes) {
    recipes.push_back(with_text(flag("recipe", name).child("recipes"), name));
  }
  for (const auto& command : overrides.adapters) {
    Value& entry = recipes.emplace_back(flag("adapter", printable(command)).child("recipes"));
    entry.put(with_text(entry.child("adapter"), command));
  }
  root.put(recipes.front()).data = recipes;
}

bool changes_commands(const std::string& set) {
  return contains(name_list("service", "verify"), plain_name(set.substr(0, set.find_first_of(".="))));
}

std::vector<std::string> flags_against_expect(const Overrides& overrides) {
  std::vector<std::string> flags;
  if (overrides.faults) flags.emplace_back("--faults");
  if (overrides.require) flags.emplace_back("--require");
  if (!overrides.sets.empty()) flags.emplace_back("--set");
  return flags;
}

}  // namespace lockstep::scenario
