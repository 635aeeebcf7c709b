#include "scenario/recipes.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "os/files.hpp"
#include "scenario/library.hpp"
#include "scenario/service_table.hpp"

namespace lockstep::scenario {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_recipes = 200;

bool names_a_file(const std::string& name) {
  return name.ends_with(".lua") || name.starts_with("./") || name.starts_with("../") || name.starts_with('/');
}

fs::path built_in_file(const std::string& name) { return built_in_root() / "lua" / (name + ".lua"); }

// A loose spelling must not put a built-in recipe in the place of a user's file.
std::string recipe_meant(const std::string& typed, const Value& place, const fs::path& folder) {
  std::string name(trimmed(typed));
  if (names_a_file(name) || !is_file(built_in_file(plain_name(name)))) return name;
  return is_file(file_named(name + ".lua", place, folder)) ? name : plain_name(name);
}

[[noreturn]] void refuse_missing(const Value& item, const fs::path& file, const fs::path& folder,
                                 const std::vector<std::string>& own_names = {}) {
  const std::string name = recipe_meant(item.text(), item, folder);
  if (!names_a_file(name) && is_file(file_named(name, item, folder))) {
    item.refuse(
        "{} is no recipe, whose file is Lua and ends in .lua; run code in another language "
        "with --adapter COMMAND",
        name);
  }
  const auto built_in = each_name(built_in_recipes());
  std::string meant;
  if (is_file(file_named(name + ".lua", item, folder))) meant = name + ".lua";
  for (const auto& candidate : built_in) {
    if (name == candidate + ".lua" || name == "lua/" + candidate + ".lua") meant = candidate;
  }
  const std::string advice = meant.empty() ? "" : fmt::format("; did you mean \"{}\"?", meant);
  if (names_a_file(name)) item.refuse("there is no recipe file {}{}", file.string(), advice);
  if (meant.empty() && !own_names.empty() && !nearest(name, built_in))
    item.refuse_unknown("recipe", name, own_names);
  item.refuse("unknown recipe \"{}\"{}", name, meant.empty() ? suggestion(name, built_in) : advice);
}

}  // namespace

fs::path recipe_file(const std::string& typed, const Value& place, const fs::path& folder) {
  const std::string name = recipe_meant(typed, place, folder);
  return names_a_file(name) ? file_named(name, place, folder) : built_in_file(name);
}

fs::path entry_identity(const RecipeSource& entry) {
  return entry.adapter.empty() ? identity_of(entry.file) : fs::path("adapter " + entry.name);
}

RecipeSource read_entry(const Value& item, const fs::path& folder) {
  if (service_in(item) != nullptr) return name_service(item, folder);
  if (item.is_table()) return read_adapter(item, folder);
  return {.name = recipe_meant(item.text(), item, folder), .file = recipe_file(item.text(), item, folder)};
}

void pick_named_entries(Value& root, const Value::List& own, const fs::path& folder) {
  if (!root.has_from_flag("recipes")) return;
  Value::List entries = own;
  std::erase_if(entries, [](const Value& entry) { return !entry.is_table(); });
  Value::List items = root.items_of("recipes");
  if (entries.empty() || std::ranges::all_of(items, &Value::is_table)) return;
  std::vector<std::string> names;
  for (const Value& entry : entries) names.push_back(read_entry(entry, folder).name);

  for (Value& item : items) {
    if (item.is_table()) continue;
    const auto name = std::ranges::find(names, trimmed(item.text()));
    if (name != names.end()) {
      item = entries.at(static_cast<std::size_t>(name - names.begin()));
    } else if (const fs::path file = recipe_file(item.text(), item, folder); !is_file(file)) {
      refuse_missing(item, file, folder, names);
    }
  }
  root.find("recipes")->data = std::move(items);
}

std::vector<RecipeSource> read_recipes(const Value& root, const Workload& workload, const fs::path& folder) {
  const Value* list = root.find("recipes");
  if (list == nullptr || list->items().empty()) {
    (list == nullptr ? root : *list)
        .refuse("no recipe to test; add recipes = [\"./mine.lua\"], or give --recipe or --adapter");
  }
  if (list->items().size() > most_recipes) list->refuse("over {} recipes", most_recipes);

  std::vector<RecipeSource> recipes;
  std::vector<fs::path> identities;
  for (const Value& item : list->items()) {
    RecipeSource entry = read_entry(item, folder);
    if (!item.is_table() && !is_file(entry.file)) refuse_missing(item, entry.file, folder);
    if (contains(identities, entry_identity(entry)) ||
        std::ranges::count(recipes, entry.name, &RecipeSource::name) > 0) {
      item.refuse("the recipe \"{}\" is listed twice{}", entry.name,
                  item.is_table() ? "; give each adapter a `name` of its own" : "");
    }
    if (const Value* table = service_in(item))
      entry.service = read_service(*table, root, workload, entry.name);
    identities.push_back(entry_identity(entry));
    recipes.push_back(std::move(entry));
  }
  return recipes;
}

std::filesystem::path find_recipe(const std::string& argument) {
  const Value item{.data = argument, .where = "--recipe " + argument, .from_flag = true};
  std::filesystem::path file = recipe_file(argument, item, {});
  if (!is_file(file)) refuse_missing(item, file, {});
  return file;
}

}  // namespace lockstep::scenario
