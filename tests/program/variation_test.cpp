// What trials draw, what a report says was left out, and the course of a live run.
#include <set>

#include "program/starter_fixture.hpp"

namespace lockstep::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Not;

class DrawnSettings : public StarterTest {
 protected:
  std::set<std::int64_t> quantities_of(Op op) {
    std::set<std::int64_t> found;
    for (const Invoke& invoke : all_of_kind<Invoke>(history())) {
      if (invoke.call.op == op) found.insert(invoke.call.items.front().quantity);
    }
    return found;
  }

  [[nodiscard]] Words texts(const char* field) const { return first_run()[field]; }

  static inline const std::string sale = "workload = 'stock'\nrecipes = 'stock/lua'\ntrials = 100\n";
};

TEST_F(DrawnSettings, StocksHaveOneToThreeDigits) {
  ASSERT_EQ(run(sale, {"--history", "all"}).status, 0);
  EXPECT_THAT(quantities_of(stock::ops::fill), IsSupersetOf({1, 20, 120}));
  EXPECT_GT(*quantities_of(stock::ops::deduct).rbegin(), 99);
}

TEST_F(DrawnSettings, WhatTheScenarioSetsIsKept) {
  ASSERT_EQ(run(sale + "[stock]\ninitial = 7\nmax_quantity = 2", {"--history", "all"}).status, 0);
  EXPECT_THAT(quantities_of(stock::ops::fill), ElementsAre(7));
  EXPECT_THAT(quantities_of(stock::ops::deduct), ElementsAre(1, 2));

  ASSERT_EQ(run(sale + "vary = false", {"--history", "all"}).status, 0);
  EXPECT_THAT(quantities_of(stock::ops::fill), ElementsAre(20));
}

TEST_F(DrawnSettings, WhatIsNotReadIsNamed) {
  const Ran ran = lockstep({"run", "stock", "--recipe", "stock/lua", "--trials", "50"});
  ASSERT_EQ(ran.status, 0);
  EXPECT_THAT(texts("not_tested"), ElementsAre("resent orders: the recipe never reads `id`",
                                               HasSubstr("carts"), HasSubstr("ttl-expiry")));
  EXPECT_THAT(ran.out,
              HasSubstr("not tested: resent orders: the recipe never reads `id`\n  not tested: carts"));

  ASSERT_EQ(lockstep({"run", "flash-sale", "--trials", "50"}).status, 0);
  EXPECT_THAT(texts("not_tested"), IsEmpty());
}

TEST_F(DrawnSettings, ACopyOfAllFieldsShowsNoneToBeFollowed) {
  const Ran ran = run_changed(
      {.starter = "stock",
       .recipe = "stock/lua-idempotent",
       .changes =
           {{"return c:eval(",
             "local copy = {} for k, v in pairs(order) do copy[k] = v end order = copy return c:eval("}}},
      {"--trials", "50"});
  ASSERT_EQ(ran.status, 0) << ran.out;
  EXPECT_THAT(texts("not_tested"),
              Contains("resent orders: the recipe reads `id` only with all other fields"));
}

TEST_F(DrawnSettings, AWitnessNamesThemAndReplaysWithThem) {
  const Ran ran = run_changed({.starter = "limiter",
                               .recipe = "limiter/sliding-log",
                               .changes = {{"for unit = 1, cost", "for unit = 1, 1"}}},
                              {"--trials", "400"});
  ASSERT_EQ(ran.status, 1) << ran.out;
  EXPECT_THAT(check("rate-bound")["witness"]["summary"], HasSubstr("limiter.max_cost = "));
  EXPECT_THAT(texts("notes"),
              Contains(HasSubstr("with --set limiter.max_cost=1, no required check is violated")));
  const std::string replay = check("rate-bound")["witness"]["replay"];
  EXPECT_EQ(lockstep({"replay", "lockstep-out/" + replay}).status, 1);
}

TEST_F(DrawnSettings, ACoarseClockIsNamedAsTheWayOut) {
  const ChangedRecipe whole_seconds{
      .starter = "limiter",
      .recipe = "limiter/sliding-log",
      .changes = {{" + math.floor(time[2] / 1000)", ""}, {"window - 1)", "window)"}}};
  ASSERT_EQ(run_changed(whole_seconds, {"--trials", "600"}).status, 1);
  EXPECT_THAT(texts("notes"), ElementsAre(HasSubstr("with --set limiter.resolution=1s")));
}

TEST_F(DrawnSettings, AFunctionThatNeverSucceedsIsNoPass) {
  const Ran ran = run_changed({.starter = "flash-sale",
                               .recipe = "stock/flash-sale",
                               .changes = {{"return run(c, refund, order) == \"refunded\"",
                                            "error({ kind = 'timeout', message = 'too slow' })"}}},
                              {"--trials", "50"});
  EXPECT_EQ(ran.status, 3) << ran.out;
  EXPECT_THAT(texts("reasons"), ElementsAre("`refund` never succeeded"));
  EXPECT_GT(first_run()["errors"]["too slow"], 0);
}

using LiveStretches = DrawnSettings;

TEST_F(LiveStretches, EachFaultComesAloneBeforeTheyMixAndProbesLieBetween) {
  const Ran ran =
      run(set_nx + "mode = 'live'\nfaults = ['clock-skew', 'gc-pause', 'connection-kill', 'delay']");
  ASSERT_EQ(ran.status, 0) << ran.out;
  std::vector<std::set<std::string>> stretches(1);
  int served_before_faults = 0;
  for (const Event& event : history()) {
    const auto* done = event.as<Complete>();
    const bool none_yet = stretches.size() == 1 && stretches[0].empty();
    if (done != nullptr && done->outcome == Outcome::ok && none_yet) ++served_before_faults;
    if (const auto* fault = event.as<FaultStart>()) stretches.back().insert(fault->name);
    if (event.as<Probed>() != nullptr && !stretches.back().empty()) stretches.emplace_back();
  }
  EXPECT_GE(served_before_faults, 10);
  // The fourth is for rare points, such as a release that comes too late, if a fault has missed one.
  if (stretches.size() == 7 && !stretches[3].contains("clock-skew")) stretches.erase(stretches.begin() + 3);
  EXPECT_THAT(stretches,
              ElementsAre(ElementsAre("gc-pause"), ElementsAre("connection-kill"), ElementsAre("delay"),
                          ElementsAre("clock-skew"), Not(IsEmpty()), IsEmpty()));
  // Three times at the request and the reply of both calls.
  EXPECT_GE(first_run()["faults"]["connection-kill"], 12);
  EXPECT_GT(first_run()["info_causes"]["timeout"], 0);
}

TEST_F(LiveStretches, AProbeExtendsIfNoHolderLivedToDoSo) {
  const Ran ran =
      run("workload = 'lock'\nrecipes = 'lock/fenced'\nmode = 'live'\nduration = '1ms'\nmin_iterations = 50\n"
          "min_injections = 0\nrequire = 'lease-exclusion'\nlock.ttl = '1s'\n"
          "faults = [{ name = 'client-crash', at = 'section', chance = 1 }]");
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  std::vector<bool> by_probe;
  for (const Event& event : history()) {
    const auto* done = event.as<Complete>();
    if (done != nullptr && done->call.op == lock::ops::extend) by_probe.push_back(done->call.probe);
  }
  EXPECT_THAT(by_probe, ElementsAre(true));
}

TEST_F(LiveStretches, ARunThatIsTooShortSaysHowLongItNeeds) {
  const Ran ran =
      lockstep({"run", "lock", "--recipe", "lock/get-then-del", "--mode", "live", "--set", "lock.ttl=10s",
                "--set", "lock.hold=1ms", "--duration", "300ms", "--faults", "gc-pause,delay"});
  EXPECT_EQ(ran.status, 3) << ran.out;
  EXPECT_THAT(texts("reasons"), Contains(HasSubstr("needs a duration of about")));

  EXPECT_EQ(
      run(set_nx + "mode = 'live'\nduration = '1ms'\nmin_iterations = 4\nclients = 2\nthink = '0s'\n"
                   "faults = [{ name = 'gc-pause', chance = 0.3, duration = '1ms' }]\nlock.hold = '20ms'")
          .status,
      3);
  EXPECT_THAT(texts("reasons"), Contains(HasSubstr("too short for the chance of gc-pause")));
}

}  // namespace
}  // namespace lockstep::testing
