#include <set>

#include "program/program.hpp"

namespace lockstep::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using Catalogue = ProgramTest;
using Starters = ProgramTest;
using Names = std::set<std::string>;

Names built_in_recipes() {
  const fs::path folder = built_in_root() / "lua";
  Names names;
  for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
    if (file.extension() == ".lua") names.insert(file.lexically_relative(folder).replace_extension());
  }
  return names;
}

Words run_starters(const Words& flags) {
  Words words = {"run",        "lock",    "watchdog", "waiting-lock", "joint-lock", "stock",
                 "flash-sale", "limiter", "register", "queue",        "cache",      "idempotency"};
  words.insert(words.end(), flags.begin(), flags.end());
  return words;
}

TEST_F(Catalogue, EveryRecipeBreaksAndHoldsAsStated) {
  const Ran ran = lockstep({"run", "catalogue", "--history", "none"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;

  Names recipes;
  Names sound;
  const nlohmann::json runs = report()["runs"];
  for (const auto& run : runs) {
    const std::string recipe = run["recipe"];
    const std::string scenario = run["scenario"];
    recipes.insert(recipe);
    if (scenario.starts_with("catalogue/sound/")) {
      EXPECT_TRUE(sound.insert(recipe).second) << recipe << " would be soaked twice";
    }
    // An expected violation passes a run whatever else is left open, but "must hold" needs evidence too.
    for (const auto& [name, check] : run["checks"].items()) {
      const bool open = check["required"] == true && check["result"] == "unknown";
      EXPECT_FALSE(open) << scenario << ", " << recipe << ": " << name;
    }
  }
  EXPECT_EQ(recipes, built_in_recipes());
}

TEST_F(Catalogue, TheClassicEndsAtMinusThirty) {
  const Ran ran = lockstep({"run", "overdraft"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("but it held only 100. It ended at -30."));
}

// The limit times the window in nanoseconds does not fit in 64 bits.
TEST_F(Catalogue, TheLargestLimitAndWindowAreJudged) {
  write("largest.toml", R"(
    workload = "limiter"
    recipes  = ["limiter/bucket", "limiter/gcra", "limiter/fixed-window", "limiter/bucket-clamped"]
    faults   = "client"
    trials   = 100
    calls    = 12
    limiter  = { limit = 1_000_000, window = "24h", max_cost = 1_000_000 }
    expect   = { "limiter/bucket-clamped" = ["rate-bound"] })");
  const Ran ran = lockstep({"run", "largest.toml"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  const nlohmann::json runs = report()["runs"];
  for (const auto& run : runs) {
    if (run["recipe"] == "limiter/bucket-clamped") continue;
    EXPECT_EQ(run["checks"]["no-false-refusal"]["result"], "held") << run["recipe"];
  }
}

TEST_F(Catalogue, TheLargestStockIsJudged) {
  write("largest.toml", R"(
    workload = "stock"
    recipes  = ["stock/lua", "stock/capped-counter"]
    faults   = "connection-kill"
    require  = ["default", "no-false-refusal"]
    trials   = 1
    calls    = 1000
    stock    = { initial = 1_000_000_000_000, quantities = [1_000_000_000, 999_999_999] })");
  const Ran ran = lockstep({"run", "largest.toml"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

TEST_F(Starters, PassAsTheyAreInSim) {
  const Ran ran = lockstep(run_starters({"read-write-lock", "leader-election", "--trials", "100"}));
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

TEST_F(Starters, PassAsTheyAreInLive) {
  const Ran ran = lockstep(run_starters(
      {"--mode", "live", "--duration", "1500ms", "--set", "min_iterations=80", "--set", "min_injections=0"}));
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

TEST_F(Starters, FailTheBrokenRecipes) {
  struct Row {
    std::string starter;
    std::string recipe;
    std::string check;
  };
  const std::vector<Row> rows = {
      {"lock", "lock/blind-del", "lease-exclusion"},
      {"lock", "lock/get-then-del", "lease-exclusion"},
      {"lock", "lock/set-then-expire", "progress"},
      {"watchdog", "lock/set-nx", "mutual-exclusion"},
      {"waiting-lock", "lock/pubsub-naive", "prompt-grant"},
      {"read-write-lock", "lock/read-write-counter", "no-false-refusal"},
      {"read-write-lock", "lock/read-write-greedy", "no-starvation"},
      {"joint-lock", "joint/one-by-one", "no-false-refusal"},
      {"stock", "stock/get-then-decr", "no-overdraft"},
      {"flash-sale", "stock/flash-sale-user-first", "per-user-limit"},
      {"limiter", "limiter/bucket-client-clock", "rate-bound"},
      {"register", "register/get-then-set", "linearizable"},
      {"queue", "queue/reclaim-unguarded", "single-claim"},
  };
  for (const auto& [starter, recipe, name] : rows) {
    const Ran ran = lockstep({"run", starter, "--recipe", recipe, "--fail-fast"});
    EXPECT_EQ(ran.status, 1) << ran.out << ran.err;
    const nlohmann::json check = report()["runs"][0]["checks"][name];
    EXPECT_GT(check["violations"], check["tolerated"]) << ran.out;
  }
}

}  // namespace
}  // namespace lockstep::testing
