#include "scenario/library.hpp"

#include "scenario/project.hpp"
#include "scenario/selector.hpp"
#include "scenario/written.hpp"

namespace lockstep {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::IsEmpty;
using ::testing::Not;

class Library : public ::testing::Test, public Project {};

TEST_F(Library, AFolderMeansEveryScenarioBelowItSorted) {
  for (const char* name :
       {"t/b.toml", "t/a/z.toml", "t/a.toml", "t/notes.md", "t/._b.toml", "t/.git/x.toml"}) {
    write(name, "");
  }
  EXPECT_THAT(scenario::find_scenarios("t"), ElementsAre("t/a/z.toml", "t/a.toml", "t/b.toml"));
  EXPECT_THAT(scenario::find_scenarios("t/b.toml"), ElementsAre("t/b.toml"));
}

TEST_F(Library, EveryBuiltInScenarioLoadsUnderItsNameFromAnywhere) {
  ASSERT_THAT(scenario::built_in_scenarios(), Not(IsEmpty()));
  for (const scenario::BuiltIn& scenario : scenario::built_in_scenarios()) {
    EXPECT_THAT(scenario::find_scenarios(scenario.name), ElementsAre(scenario.file));
    EXPECT_THAT(scenario::find_scenarios("scenarios/" + scenario.name + ".toml"), ElementsAre(scenario.file));
    EXPECT_EQ(scenario::Scenario::load(std::filesystem::canonical(scenario.file), {}).name(), scenario.name);
    EXPECT_THAT(scenario::summary_of(scenario.file), Not(IsEmpty())) << scenario.name;
  }
  EXPECT_EQ(scenario::find_scenarios("scenarios").size(), scenario::built_in_scenarios().size());
}

TEST_F(Library, OnlyAFolderWithScenariosShadowsABuiltInName) {
  const auto built_in = scenario::find_scenarios("scenarios/catalogue/");
  write("catalogue/readme.txt", "");
  EXPECT_EQ(scenario::find_scenarios("catalogue"), built_in);
  EXPECT_THAT(refusal_of([] { scenario::find_scenarios("catalog"); }),
              EndsWith(R"(did you mean "catalogue"?)"));
  write("catalogue/ours.toml", "");
  EXPECT_THAT(scenario::find_scenarios("catalogue"), ElementsAre("catalogue/ours.toml"));
}

TEST_F(Library, BuiltInRecipesGoByName) {
  const auto listing = [&](const std::string& name) {
    return load("workload = 'lock'\nrecipes = '" + name + "'");
  };
  EXPECT_EQ(listing("lock/set-nx").recipes().front().file, built_in_root() / "lua/lock/set-nx.lua");
  for (const char* slip : {"lock/setnx", "lock/set-nx.lua", "lua/lock/set-nx.lua"}) {
    EXPECT_THAT(refusal_of([&] { return listing(slip); }), EndsWith(R"(did you mean "lock/set-nx"?)"));
  }
}

TEST_F(Library, TheProfiles) {
  std::map<std::string, std::size_t> sizes;
  for (const scenario::BuiltIn& profile : scenario::built_in_profiles()) {
    sizes[profile.name] = plan(plain_recipe(lock::schema), "", {.faults = profile.name}).faults.size();
    EXPECT_THAT(scenario::summary_of(profile.file), Not(IsEmpty())) << profile.name;
  }
  EXPECT_EQ(sizes,
            (decltype(sizes){
                {"all", 10}, {"classic", 4}, {"client", 9}, {"network", 3}, {"pauses", 2}, {"server", 2}}));
}

// The names in the first column of the first table under that heading.
std::vector<std::string> documented_under(const std::string& heading) {
  const std::string page = read_text_file(LOCKSTEP_SOURCE_DIR "/docs/scenarios.md");
  const std::size_t start = page.find("\n|", page.find("# " + heading + "\n"));
  const std::size_t end = page.find("\n\n", start);
  const std::string opening = "\n| `";
  std::vector<std::string> names;
  for (std::size_t row = page.find(opening, start); row < end; row = page.find(opening, row)) {
    row += opening.size();
    names.push_back(page.substr(row, page.find('`', row) - row));
  }
  return names;
}

TEST(ScenarioReference, ListsEveryKeyAndProfile) {
  using ::testing::UnorderedElementsAreArray;
  EXPECT_THAT(documented_under("Top-level keys"), UnorderedElementsAreArray(scenario::top_level_keys()));
  EXPECT_THAT(documented_under("Selectors"), UnorderedElementsAreArray(scenario::selector_keys()));

  const auto common = documented_under("The workload's table");
  EXPECT_THAT(common, UnorderedElementsAreArray(scenario::keys_of(workload_of(cas_register::schema))));
  for (const Schema* workload : {&lock::schema, &stock::schema, &limiter::schema, &queue::schema}) {
    auto keys = documented_under("`[" + std::string(workload->name) + "]`");
    keys.insert(keys.end(), common.begin(), common.end());
    EXPECT_THAT(keys, UnorderedElementsAreArray(scenario::keys_of(workload_of(*workload))));
  }
  EXPECT_THAT(documented_under("Faults"),
              UnorderedElementsAreArray(each_name(scenario::built_in_profiles())));
}

}  // namespace
}  // namespace lockstep
