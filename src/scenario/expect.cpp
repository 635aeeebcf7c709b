#include "scenario/expect.hpp"

#include "base/text.hpp"
#include "scenario/library.hpp"
#include "scenario/policy.hpp"
#include "scenario/recipes.hpp"
#include "scenario/written.hpp"

namespace lockstep::scenario {
namespace {

namespace fs = std::filesystem;

// Empty if the text does not open with a version.
std::vector<std::int64_t> take_version(std::string_view& text) {
  std::vector<std::int64_t> parts;
  while (const auto part = parse_integer(take_run(text, digits))) {
    parts.push_back(*part);
    if (parts.size() == 3 || !take_prefix(text, ".")) return parts;
  }
  return {};
}

std::vector<Expectation> read_cases(const Value& entry, const fs::path& recipe, const Workload& workload) {
  const auto items = entry.items();
  if (std::ranges::none_of(items, &Value::is_table)) {
    return {{.recipe = recipe, .violates = read_checks(entry, workload), .place = brief_place(entry)}};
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
                     .violates = read_checks(item.needed("violates"), workload),
                     .place = brief_place(item)});
  }
  return cases;
}

}  // namespace

ServerCondition::ServerCondition(const Value& value) {
  std::string_view text = trimmed(value.text());
  product_ = plain_name(take_run(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"));
  const std::vector<std::string> products = {"redis", "valkey"};
  if (!product_.empty() && !contains(products, product_)) value.refuse_unknown("server", product_, products);

  const auto refuse = [&] {
    value.refuse(R"(server must be like "<7", ">=7.2", "valkey" or "redis >=7 <8", not "{}")", value.text());
  };
  for (take_run(text, " "); !text.empty(); take_run(text, " ,")) {
    const std::string_view relation = take_run(text, "<=>");
    take_run(text, " ");
    auto version = take_version(text);
    if (version.empty() || !contains(name_list("", "=", "==", "<", "<=", ">", ">="), relation)) refuse();
    comparisons_.push_back({std::string(relation.empty() ? "=" : relation), std::move(version)});
  }
  if (product_.empty() && comparisons_.empty()) refuse();
}

bool ServerCondition::matches(const redis::ServerInfo& server) const {
  if (!product_.empty() && product_ != server.product) return false;
  return std::ranges::all_of(comparisons_, [&](const Comparison& comparison) {
    std::vector<std::int64_t> actual(server.version.begin(), server.version.end());
    actual.resize(comparison.version.size());
    if (actual == comparison.version) return contains(comparison.relation, '=');
    return contains(comparison.relation, actual < comparison.version ? '<' : '>');
  });
}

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
      entry.refuse("[expect] names \"{}\", which is not among the recipes{}", entry.key,
                   suggestion(entry.key, names));
    }
    if (std::ranges::count(expectations, recipe, &Expectation::recipe) > 0) {
      entry.refuse("[expect] names the recipe \"{}\" twice", entry.key);
    }
    std::ranges::move(read_cases(entry, recipe, workload), std::back_inserter(expectations));
  }
  return expectations;
}

const Expectation* expectation_for(const std::vector<Expectation>& expectations, const RecipeSource& recipe,
                                   const redis::ServerInfo& server) {
  const fs::path identity = entry_identity(recipe);
  for (const Expectation& expectation : expectations) {
    if (expectation.recipe == identity && expectation.server.matches(server)) return &expectation;
  }
  return nullptr;
}

}  // namespace lockstep::scenario
