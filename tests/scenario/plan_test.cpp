#include "scenario/project.hpp"

namespace lockstep {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Optional;
using ::testing::StartsWith;

class Plans : public ::testing::Test, public Project {
 protected:
  const RecipeTraits lock = plain_recipe(lock::schema);
  const RecipeTraits stock = plain_recipe(stock::schema);
  const RecipeTraits limiter = plain_recipe(limiter::schema);
};

// Those listed by name get a "!".
std::vector<std::string> faults_of(const Plan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.faults.size());
  for (const FaultSpec& spec : plan.faults)
    names.push_back(std::string(spec.kind->name) + (spec.by_name ? "!" : ""));
  return names;
}

TEST_F(Plans, DefaultsInSim) {
  const Plan made = plan(lock, "");
  const Settings& settings = made.settings;
  EXPECT_EQ(made.scenario, "s");
  EXPECT_EQ(made.recipe, "mine.lua");
  EXPECT_EQ(made.seed, 1U);
  EXPECT_EQ(made.trials, 2000);
  EXPECT_THAT(made.faults, IsEmpty());
  EXPECT_FALSE(made.expected);
  EXPECT_EQ(spelt_out(settings.rules), spelt_out({.schema = &lock::schema,
                                                  .keys = {"lock:0"},
                                                  .ttl = 30s,
                                                  .simulated = true,
                                                  .grant_within = 7500ms}));
  EXPECT_EQ(settings.mode, Mode::sim);
  EXPECT_EQ(settings.clients, 3);
  EXPECT_EQ(settings.calls, 12);
  EXPECT_EQ(settings.timeout, 5s);
  EXPECT_EQ(settings.rules.wait, 0s);
  EXPECT_EQ(settings.prefix, "lockstep:");
  EXPECT_FALSE(settings.hold || settings.think || settings.settle);
}

TEST_F(Plans, DefaultsInLive) {
  const Plan made = plan(limiter, "trials = 50", {.mode = "live"});
  EXPECT_EQ(made.trials, 1);
  EXPECT_EQ(made.settings.clients, 8);
  EXPECT_EQ(made.settings.duration, 5s);
  EXPECT_EQ(made.settings.timeout, 1s);
  EXPECT_EQ(spelt_out(made.settings.rules),
            spelt_out(with({.schema = &limiter::schema, .keys = {"limiter:0"}, .ttl = 100ms}, limiter::limit,
                           5, limiter::window, 100ms, limiter::burst, 5)));
}

TEST_F(Plans, EveryKeyReachesItsSetting) {
  const Settings locks = plan(lock_recipe({lock::joint}), R"(clients = 4
    calls = 5
    duration = "2m"
    think = "1.001 s"
    timeout = "250ms"
    settle = "1h"
    lock = { keys = 4, keys_per_call = 3, permits = 2, ttl = "2s", hold = "1500us", wait = "3s", grant_within = "1.5us" }
  )")
                             .settings;
  EXPECT_EQ(std::tuple(locks.clients, locks.calls, locks.keys_per_call, locks.rules[lock::permits]),
            std::tuple(4, 5, 3, 2));
  EXPECT_EQ(std::tie(locks.duration, locks.think, locks.timeout, locks.settle),
            std::tuple(2min, 1001ms, 250ms, 1h));
  EXPECT_EQ(std::tie(locks.rules.ttl, locks.hold, locks.rules.wait, locks.rules.grant_within),
            std::tuple(2s, 1500us, 3s, 1500ns));

  const Settings sale =
      plan({.workload = &workload_of(stock::schema), .functions = {stock::ops::deduct, stock::ops::refund}},
           R"([stock]
    initial = 100
    quantities = [80, 50]
    retry_unknown = true
    users = 7
    per_user = 2
    refund_share = 0.25
    duplicate_share = 0.5)")
          .settings;
  EXPECT_THAT(sale.rules[stock::quantities], ElementsAre(80, 50));
  EXPECT_EQ(std::tuple(sale.rules[stock::initial], sale.rules[stock::retry_unknown], sale.rules[stock::users],
                       sale.rules[stock::per_user]),
            std::tuple(100, true, 7, 2));
  EXPECT_EQ(std::tuple(sale.rules[stock::refund_share], sale.rules[stock::duplicate_share]),
            std::tuple(0.25, 0.5));

  const Settings rate = plan(limiter, R"([limiter]
    contract = "bucket"
    limit = 2
    burst = 9
    max_cost = 4
    window = "1m"
    resolution = "1s")")
                            .settings;
  EXPECT_EQ(spelt_out(rate.rules),
            spelt_out(with({.schema = &limiter::schema, .keys = {"limiter:0"}, .ttl = 30s, .simulated = true},
                           limiter::contract, limiter::Contract::bucket, limiter::limit, 2, limiter::window,
                           1min, limiter::burst, 9, limiter::max_cost, 4, limiter::resolution, 1s)));
}

TEST_F(Plans, DefaultsFollowTheRecipe) {
  const Settings joint = plan(lock_recipe({lock::joint, lock::waits}), "").settings;
  EXPECT_EQ(joint.keys_per_call, 2);
  EXPECT_THAT(joint.rules.keys, ElementsAre("lock:0", "lock:1", "lock:2"));
  EXPECT_EQ(joint.rules.wait, 60s);
  EXPECT_EQ(plan(lock_recipe({lock::joint}), "lock.keys_per_call = 1").settings.rules.keys.size(), 1U);
  EXPECT_EQ(plan(stock, "stock.keys_per_call = 3").settings.rules.keys.size(), 4U);
  EXPECT_EQ(plan({.workload = &workload_of(stock::schema), .functions = {stock::ops::transfer}}, "")
                .settings.rules.keys.size(),
            3U);
  RecipeTraits aligned = limiter;
  aligned.declared.set(limiter::contract, limiter::Contract::aligned);
  EXPECT_EQ(plan(aligned, "").settings.rules[limiter::contract], limiter::Contract::aligned);
}

TEST_F(Plans, DefaultsLetDemandExceedSupply) {
  EXPECT_EQ(plan(lock, "lock.permits = 5").settings.clients, 7);
  EXPECT_EQ(plan(stock, "").settings.calls, 12);
  EXPECT_EQ(plan(stock, "stock = { initial = 100, keys = 2 }").settings.calls, 50);
  EXPECT_EQ(plan(stock, "stock = { initial = 1000, quantities = [5, 15] }").settings.calls, 50);
  EXPECT_EQ(plan(stock, "stock.initial = 1_000_000_000_000").settings.calls, 400);
  EXPECT_EQ(plan(limiter, "limiter = { limit = 10, burst = 30, keys = 2 }").settings.calls, 60);
  EXPECT_EQ(plan(limiter, "calls = 2\nlimiter.limit = 100").settings.calls, 2);
}

TEST_F(Plans, KeyTemplatesKeepOtherBraces) {
  EXPECT_THAT(
      plan(lock, "prefix = '{n}/'\nlock = { keys = 2, key = '{prefix}{tag}:{{n}}:{n}' }").settings.rules.keys,
      ElementsAre("{n}/{tag}:{0}:0", "{n}/{tag}:{1}:1"));
  EXPECT_THAT(plan(plain_recipe(cas_register::schema), "").settings.rules.keys, ElementsAre("register:0"));
  EXPECT_THAT(plan(plain_recipe(queue::schema), "queue.key = 'jobs'").settings.rules.keys,
              ElementsAre("jobs"));
}

TEST_F(Plans, RequiredChecks) {
  const Policy usual = plan(lock, "").policy;
  EXPECT_THAT(usual.required,
              ElementsAre("lease-exclusion", "fence-order", "wait-time", "no-lost-hold", "new-leader",
                          "steps-down", "progress", "no-unexplained-error", "no-false-refusal", "verify"));
  EXPECT_THAT(usual.tolerate.at("no-false-refusal"), ::testing::Contains("connection-kill"));
  EXPECT_THAT(plan(lock, "require = ['default', 'no-false-refusal']").policy.tolerate, IsEmpty());
  EXPECT_THAT(usual.named, IsEmpty());
  EXPECT_THAT(plan(lock, "require = ['progress', 'mutual-exclusion', 'progress']").policy.required,
              ElementsAre("mutual-exclusion", "progress"));

  const Policy widened = plan(lock, "require = ['default', 'mutual-exclusion']").policy;
  EXPECT_THAT(widened.required, ::testing::IsSupersetOf(usual.required));
  EXPECT_EQ(widened.required.size(), usual.required.size() + 1);
  EXPECT_THAT(widened.named, ElementsAre("mutual-exclusion"));

  const Plan verified = plan({.workload = lock.workload, .functions = {Op::verify}}, "require = 'progress'");
  EXPECT_TRUE(verified.settings.rules.verifies);
  EXPECT_THAT(verified.policy.required, ElementsAre("progress", "verify"));
  EXPECT_THAT(verified.policy.named, ElementsAre("progress"));
}

TEST_F(Plans, ProfilesAreFlattenedAndMerged) {
  write("team/ours.toml", "faults = ['pauses', 'selected.toml']");
  write("team/selected.toml",
        "faults = [{ name = 'cancel', nth = 2 }, { name = 'partition', at = 'section' }]");
  EXPECT_THAT(faults_of(plan(lock, "faults = ['network', 'delay', 'team/ours.toml', 'cancel']")),
              ElementsAre("connection-kill", "delay!", "partition", "gc-pause", "overstay", "cancel",
                          "partition", "cancel!"));
  EXPECT_THAT(faults_of(plan(stock, "faults = 'team/ours.toml'")), ElementsAre("gc-pause", "cancel"));
  EXPECT_THAT(
      plan(stock, "tolerate.progress = ['pauses', 'gc-pause', 'delay']").policy.tolerate.at("progress"),
      ElementsAre("gc-pause", "delay"));
}

TEST_F(Plans, Selectors) {
  const auto faults = plan(lock, R"([[faults]]
    name = "delay"
    at = "reply"
    command = "evalsha"
    key = "lock:*"
    client = 3
    nth = 2
    duration = "31s"
    [[faults]]
    name = "clock-skew"
    chance = 1
    duration = "-2s"
    [[faults]]
    name = "ttl-expiry"
    at = "between-calls"
    key = "order:*")")
                          .faults;
  ASSERT_EQ(faults.size(), 3U);
  EXPECT_EQ(std::tie(faults[0].at, faults[0].command, faults[0].key, faults[0].client, faults[0].nth,
                     faults[0].duration),
            std::tuple(Site::reply, "EVALSHA", "lock:*", 3, 2, 31s));
  EXPECT_EQ(std::tie(faults[1].chance, faults[1].duration), std::tuple(1.0, -2s));
  EXPECT_EQ(faults[2].key, "order:*");
}

TEST_F(Plans, ExpectedChecksBecomeRequired) {
  const Plan made = plan(lock, "require = 'progress'\nexpect.'./mine.lua' = 'mutual-exclusion'");
  EXPECT_THAT(made.expected, Optional(ElementsAre("mutual-exclusion")));
  EXPECT_THAT(made.policy.required, ElementsAre("mutual-exclusion", "progress"));
  EXPECT_THAT(plan(lock, "expect.'mine.lua' = []").expected, Optional(IsEmpty()));
}

TEST_F(Plans, TheFirstExpectationThatFitsTheServerApplies) {
  const std::string cases = R"(expect.'mine.lua' = [{ server = "<7", violates = "progress" },
                                                    { server = "redis", violates = [] }])";
  EXPECT_THAT(plan(lock, cases, {}, {"redis", {6, 2, 6}}).expected, Optional(ElementsAre("progress")));
  EXPECT_THAT(plan(lock, cases).expected, Optional(IsEmpty()));
  EXPECT_FALSE(plan(lock, cases, {}, {"valkey", {9, 1, 0}}).expected);

  const auto fits_7_0_15 = [&](const std::string& server) {
    return plan(lock, "expect.'mine.lua' = { violates = [], server = '" + server + "' }")
        .expected.has_value();
  };
  for (const char* server :
       {"7", "=7.0", "<=7", ">=7", "<7.2", ">7.0.9", "redis >=7 <8", "redis >= 6.2, < 10"}) {
    EXPECT_TRUE(fits_7_0_15(server)) << server;
  }
  for (const char* server : {"6", "<7", ">7", ">=7.2", "<7.0.15", "valkey", "valkey 7", ">=6 <7"}) {
    EXPECT_FALSE(fits_7_0_15(server)) << server;
  }
}

TEST_F(Plans, FlagsThatChangeTheFindingsSwitchExpectOff) {
  const std::string text = "faults = 'delay'\nexpect.'mine.lua' = 'progress'";
  for (const scenario::Overrides& flags :
       {scenario::Overrides{.faults = "none"}, scenario::Overrides{.require = "progress"},
        scenario::Overrides{.sets = {"seed=2"}}}) {
    EXPECT_FALSE(plan(lock, text, flags).expected);
    EXPECT_THAT(load(lock::schema, text, flags).notices(), ElementsAre(HasSubstr("switched off by --")));
    EXPECT_THAT(load(lock::schema, "", flags).notices(), IsEmpty());
  }
  EXPECT_TRUE(plan(lock, text, {.mode = "live", .clients = "5", .seed = "2"}).expected);
  EXPECT_THAT(plan(lock, text, {.sets = {"expect.'mine.lua'=fence-order"}}).expected,
              Optional(ElementsAre("fence-order")));
}

TEST_F(Plans, FlagsOverrideTheFile) {
  const Plan made = plan(lock, "faults = 'all'\nseed = 5\nclients = 2\ntrials = 7",
                         {.faults = "cancel, pauses", .clients = "9", .seed = "0", .trials = "11"});
  EXPECT_THAT(faults_of(made), ElementsAre("cancel!", "gc-pause", "overstay"));
  EXPECT_EQ(std::tie(made.settings.clients, made.seed, made.trials), std::tuple(9, 0U, 11));
  EXPECT_THAT(plan(lock, "faults = 'all'", {.faults = "none"}).faults, IsEmpty());
  EXPECT_THAT(plan(stock, "stock.max_quantity = 2", {.sets = {"stock.quantities=[4]"}})
                  .settings.rules[stock::quantities],
              ElementsAre(4));
}

TEST_F(Plans, SetTakesTomlOrBareText) {
  const Plan made = plan(lock, "options = { kept = true, n = 1 }",
                         {.sets = {"prefix=007", "lock.key={tag}:{n}", "faults=delay,cancel", "options.n=2",
                                   "options.text='2'", "options.hash=5#a", "options.day=2024-01-01",
                                   "options.'a.b'.c=[1.0, {x = false}]", "options.sum=a=b", "summary=12"}});
  EXPECT_EQ(made.settings.prefix, "007");
  EXPECT_THAT(made.settings.rules.keys, ElementsAre("{tag}:0"));
  EXPECT_THAT(faults_of(made), ElementsAre("delay!", "cancel!"));
  EXPECT_THAT(scenario::resolved_json(made),
              HasSubstr(R"("options":{"a.b":{"c":[1.0,{"x":false}]},"day":"2024-01-01",)"
                        R"("hash":"5#a","kept":true,"n":2,"sum":"a=b","text":"2"})"));
}

TEST_F(Plans, ARateOrASweepFromAFlagReplacesTheFilesCount) {
  const auto count_with = [&](const std::string& set) {
    const scenario::Scenario scenario =
        load(lock::schema, "mode = 'live'\nfaults = 'client'\nmin_iterations = 9", {.sets = {set}});
    return scenario.plan(scenario.recipes().at(0), plain_recipe(lock::schema), redis_7)
        .settings.min_iterations;
  };
  EXPECT_EQ(count_with("clients=3"), 9);
  EXPECT_EQ(count_with("rate=5"), 0);
  EXPECT_EQ(count_with("sweep=true"), 0);
}

TEST_F(Plans, OnlyAFlagOfTheOtherModeGetsANotice) {
  EXPECT_THAT(load(lock::schema, "trials = 5\ncalls = 5\nduration = '1s'", {.mode = "live"}).notices(),
              IsEmpty());
  EXPECT_THAT(load(lock::schema, "", {.duration = "5s"}).notices(), IsEmpty());
  EXPECT_THAT(load(lock::schema, "mode = 'live'", {.trials = "5", .sets = {"calls=3"}}).notices(),
              ElementsAre(StartsWith("--set calls has no effect"), StartsWith("--trials 5 has no effect")));
  EXPECT_THAT(load(lock::schema, "", {.sets = {"min_iterations=3"}}).notices(),
              ElementsAre(StartsWith("--set min_iterations has no effect in sim")));
}

TEST_F(Plans, FaultsThatStrayedIntoTheOptionsGetANotice) {
  EXPECT_THAT(load(lock::schema, "[options]\nprefix = 'p'\nfaults = 'all'").notices(),
              ElementsAre(StartsWith(R"(s.toml:5: "faults" is below [options])")));
  EXPECT_THAT(load(lock::schema, "faults = 'all'\n[options]\nfaults = 2").notices(), IsEmpty());
}

TEST_F(Plans, PathsAreRelativeToWhereTheyAreWritten) {
  write("deep/mine.lua", "");
  write("deep/s.toml", "workload = 'lock'\nrecipes = ['./mine.lua', 'gone.lua']\nexpect.'./mine.lua' = []");
  const scenario::Scenario scenario =
      scenario::Scenario::load("deep/s.toml", {.recipes = {"mine.lua", "deep/mine.lua"}});
  ASSERT_EQ(scenario.recipes().size(), 2U);
  EXPECT_FALSE(scenario.plan(scenario.recipes()[0], lock, redis_7).expected);
  EXPECT_TRUE(scenario.plan(scenario.recipes()[1], lock, redis_7).expected);

  write("deep/gone.lua", "");
  const RecipeSource own = scenario::Scenario::load("deep/s.toml", {}).recipes().front();
  EXPECT_EQ(own.name, "./mine.lua");
  EXPECT_EQ(own.file, "deep/mine.lua");
  EXPECT_EQ(load("workload = 'lock'", {.recipes = {"mine.lua"}}).recipes().size(), 1U);
}

TEST_F(Plans, WindowsLineEndsAndAByteOrderMarkChangeNothing) {
  const scenario::Scenario windows = load(
      "\xef\xbb\xbfworkload = 'lock'\r\nrecipes = [\r\n 'mine.lua', # é\r\n]\r\n[lock]\r\nttl = '2s'\r\n");
  EXPECT_EQ(scenario::resolved_json(windows.plan(windows.recipes().front(), lock, redis_7)),
            scenario::resolved_json(plan(lock, "lock.ttl = '2s'")));
}

}  // namespace
}  // namespace lockstep
