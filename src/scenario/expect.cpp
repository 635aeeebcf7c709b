#include "scenario/expect.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "scenario/paths.hpp"
#include "scenario/policy.hpp"
#include "scenario/recipes.hpp"
#include "scenario/written.hpp"

namespace lockstep::scenario {
namespace {

namespace fs = std::filesystem;

std::vector<Expectation> read_cases(const Value& entry, const fs::path& recipe, const Workload& workload) {
  const auto items = entry.items();
  if (std::ranges::none_of(items, &Value::is_table)) {
    return {{.recipe = recipe, .violates = read_checks(entry, workload)}};
  }
  std::vector<Expectation> cases;
  bool covered = false;
  for (const Value& item : items) {
    item.allow_only({"violates", "server"});
    if (covered) item.refuse("this case is never reached, because the one before it names no server");
    const Value* server = item.find("server");
    covered = server == nullptr;
    cases.push_back({.recipe = recipe,
                     .server = covered ? ServerCondition() : ServerCondition(*server),
                     .violates = read_checks(item.needed("violates"), workload)});
  }
  return cases;
}

}  // namespace

std::vector<Expectation> read_expect(const Value& table, const Value::List& recipes, const Workload& workload,
                                     const fs::path& folder) {
  refuse_top_level_keys(table);
  std::vector<std::string> names;
  std::vector<fs::path> identities;
  for (const Value& item : recipes) {
    const RecipeSource source = read_entry(item, folder);
    names.push_back(source.name);
    identities.push_back(entry_identity(source));
  }
  std::vector<Expectation> expectations;
  for (const Value& entry : table.members()) {
    const fs::path as_adapter = entry_identity({.name = entry.key, .adapter = entry.key});
    const fs::path recipe =
        contains(identities, as_adapter) ? as_adapter : identity_of(recipe_file(entry.key, entry, folder));
    if (!contains(identities, recipe)) {
      entry.refuse(fmt::format("[expect] names \"{}\", which is not among the recipes{}", entry.key,
                               suggestion(entry.key, names)));
    }
    if (std::ranges::count(expectations, recipe, &Expectation::recipe) > 0) {
      entry.refuse(fmt::format("[expect] names the recipe \"{}\" twice", entry.key));
    }
    std::ranges::move(read_cases(entry, recipe, workload), std::back_inserter(expectations));
  }
  return expectations;
}

std::optional<std::vector<std::string>> expected_of(const std::vector<Expectation>& expectations,
                                                    const RecipeSource& recipe,
                                                    const redis::ServerInfo& server) {
  const fs::path identity = entry_identity(recipe);
  for (const Expectation& expectation : expectations) {
    if (expectation.recipe == identity && expectation.server.matches(server)) return expectation.violates;
  }
  return std::nullopt;
}

}  // namespace lockstep::scenario
