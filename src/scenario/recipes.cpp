#include "scenario/recipes.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "scenario/paths.hpp"

namespace lockstep::scenario {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_recipes = 200;

bool names_a_file(const std::string& name) {
  return name.ends_with(".lua") || name.starts_with("./") || name.starts_with("../") || name.starts_with('/');
}

[[noreturn]] void refuse_missing(const Value& item, const fs::path& file, const fs::path& folder) {
  const std::string& name = item.text();
  const auto built_in = names_in(built_in_recipes());
  std::string meant;
  if (is_file(file_named(name + ".lua", item, folder))) meant = name + ".lua";
  for (const auto& candidate : built_in) {
    if (name == candidate + ".lua" || name == "lua/" + candidate + ".lua") meant = candidate;
  }
  const std::string advice = meant.empty() ? "" : fmt::format("; did you mean \"{}\"?", meant);
  if (names_a_file(name)) item.refuse(fmt::format("there is no recipe file {}{}", file.string(), advice));
  item.refuse(
      fmt::format("unknown recipe \"{}\"{}", name, meant.empty() ? suggestion(name, built_in) : advice));
}

}  // namespace

fs::path recipe_file(const std::string& name, const Value& place, const fs::path& folder) {
  return names_a_file(name) ? file_named(name, place, folder) : built_in_root() / "lua" / (name + ".lua");
}

std::vector<RecipeSource> read_recipes(const Value& root, const fs::path& folder) {
  const Value* list = root.find("recipes");
  if (list == nullptr || list->items().empty()) {
    (list == nullptr ? root : *list)
        .refuse("no recipe to test; add recipes = [\"./mine.lua\"], or give --recipe");
  }
  if (list->items().size() > most_recipes) list->refuse(fmt::format("over {} recipes", most_recipes));

  std::vector<RecipeSource> recipes;
  std::vector<fs::path> identities;
  for (const Value& item : list->items()) {
    const fs::path file = recipe_file(item.text(), item, folder);
    if (!is_file(file)) refuse_missing(item, file, folder);
    if (contains(identities, identity_of(file))) {
      item.refuse(fmt::format("the recipe \"{}\" is listed twice", item.text()));
    }
    identities.push_back(identity_of(file));
    recipes.push_back({.name = item.text(), .file = file});
  }
  return recipes;
}

}  // namespace lockstep::scenario

std::filesystem::path lockstep::find_recipe(const std::string& argument) {
  const scenario::Value item{.data = argument, .where = "--recipe " + argument, .from_flag = true};
  std::filesystem::path file = scenario::recipe_file(argument, item, {});
  if (!scenario::is_file(file)) scenario::refuse_missing(item, file, {});
  return file;
}
