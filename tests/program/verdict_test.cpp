// What a run concludes, and that it concludes the same again.
#include "program/scenario_fixture.hpp"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;

class Verdicts : public ScenarioTest {
 protected:
  void expect_inconclusive(const std::string& scenario, const std::string& reason) {
    const Ran ran = run("trials = 10\n" + scenario);
    ASSERT_EQ(ran.status, 3) << ran.out << ran.err;
    EXPECT_EQ(report()["verdict"], "inconclusive");
    EXPECT_THAT(first_run()["reasons"].dump(), HasSubstr(reason));
  }

  std::vector<std::string> digests(int status, const Words& flags) {
    Words arguments = {"run", "test.toml"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    const Ran ran = lockstep(arguments);
    EXPECT_EQ(ran.status, status) << ran.out << ran.err;
    std::vector<std::string> found;
    const nlohmann::json runs = report()["runs"];
    for (const nlohmann::json& each : runs) found.push_back(each["digest"]);
    return found;
  }

  static inline const std::string plain_set = "workload = 'lock'\nrecipes = 'lock/plain-set'\ntrials = 10\n";
};

TEST_F(Verdicts, ASeedGivesOneDigestInAnyProcessAndOnAnyNumberOfServers) {
  write("test.toml", R"(
    workload = "lock"
    recipes = ["lock/set-nx", "lock/pubsub", "lock/blocking", "lock/watchdog", "lock/polling"]
    faults = "all"
    trials = 10)");
  const auto first = digests(1, {"--seed", "7", "--jobs", "1"});
  ASSERT_EQ(first.size(), 5U);
  EXPECT_EQ(digests(1, {"--seed", "7", "--jobs", "3"}), first);
  EXPECT_THAT(digests(1, {"--seed", "8"}), ::testing::Pointwise(::testing::Ne(), first));
}

TEST_F(Verdicts, RandomNumbersAndTheOrderOfKeysRepeat) {
  write_lock(R"lua(
    for name in pairs({ a = 1, b = 1, c = 1, d = 1, e = 1, f = 1 }) do c:call("ECHO", name) end
    c:call("ECHO", math.random())
    c:eval("return math.random(1000000)")
    return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms))lua");
  write("test.toml", mine + "trials = 6");
  EXPECT_EQ(digests(0, {"--jobs", "1"}), digests(0, {"--jobs", "2"}));
}

TEST_F(Verdicts, ALockThatNeverGrantsIsNoPass) {
  write_lock("c:call('GET', lock.key) return false");
  EXPECT_EQ(run(mine + "trials = 10").status, 1);
  const std::string safety_only = mine + "require = 'lease-exclusion'\n";
  expect_inconclusive(safety_only, "no call succeeded");
  expect_inconclusive(safety_only + "mode = 'live'\nduration = '1ms'\nmin_iterations = 20",
                      "no call succeeded");
}

TEST_F(Verdicts, NoContentionIsInconclusive) {
  expect_inconclusive(set_nx + "clients = 1", "no key was ever wanted by more clients");
  expect_inconclusive("workload = 'stock'\nrecipes = 'stock/lua'\ncalls = 3\nstock.initial = 1000",
                      "never asked for more than the stock");
  expect_inconclusive(
      "workload = 'limiter'\nrecipes = 'limiter/gcra'\ncalls = 3\nvary = false\nlimiter.limit = 30",
      "never asked for more than the limit");
}

TEST_F(Verdicts, AFaultListedByNameMustBeInjected) {
  const std::string stock = "workload = 'stock'\nrecipes = 'stock/lua'\n";
  expect_inconclusive(stock + "faults = 'ttl-expiry'",
                      "ttl-expiry is listed by name, but was never injected");
  expect_inconclusive(set_nx + "faults = [{ name = 'delay', command = 'HSET' }]", "check its selector");
  EXPECT_EQ(run(stock + "trials = 30\nfaults = 'classic'").status, 0);
}

TEST_F(Verdicts, ARequiredCheckWithoutEvidenceIsInconclusive) {
  write_lock("return c:call('SET', lock.key, lock.token, 'NX', 'PX', lock.ttl_ms) and { lease_ms = 0 }");
  expect_inconclusive(mine, "lease-exclusion is required, but unknown");
  expect_inconclusive(set_nx + "require = 'fence-order'", "fence-order is required, but skipped");
}

TEST_F(Verdicts, AViolationOutranksAGap) {
  EXPECT_EQ(run(plain_set + "faults = [{ name = 'delay', command = 'HSET' }]").status, 1);
}

TEST_F(Verdicts, ARecipeThatSendsNothingIsJudgedLikeAnyOther) {
  write("mine.lua", "return { workload = 'lock', acquire = function() return true end, release = type }");
  for (const char* size :
       {"trials = 5", "mode = 'live'\nduration = '1ms'\nmin_iterations = 100\nthink = '0s'"}) {
    EXPECT_EQ(run(mine + size).status, 1) << size;
    EXPECT_EQ(check("lease-exclusion")["result"], "violated");
    EXPECT_EQ(first_run()["commands"], 0);
  }
}

TEST_F(Verdicts, AServerThatLacksACommandIsSkippedVisibly) {
  write_lock("return true", "needs = { 'NOSUCHCOMMAND', 'GET' }");
  expect_inconclusive(mine, "has no NOSUCHCOMMAND");
  const Ran ran = run("workload = 'lock'\nrecipes = ['./mine.lua', 'lock/set-nx']\ntrials = 10");
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.out, HasSubstr("has no NOSUCHCOMMAND"));
  EXPECT_EQ(first_run()["verdict"], "skipped");
}

TEST_F(Verdicts, AScriptsBugDoesNotHideAsAnUnknownOutcome) {
  write_lock(R"lua(
    if c.id == 2 then c:eval("return redis.call('NOSUCHCOMMAND')") end
    return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms))lua");
  EXPECT_EQ(run(mine + "trials = 5").status, 1);
  EXPECT_EQ(check("no-unexplained-error")["result"], "violated");
}

TEST_F(Verdicts, TolerateCoversOnlyTheFaultsThatItLists) {
  const std::string expiring = set_nx + "trials = 60\nfaults = ['ttl-expiry', 'script-flush']\n";
  EXPECT_EQ(run(expiring).status, 1);
  EXPECT_EQ(run(expiring + "tolerate.lease-exclusion = 'gc-pause'").status, 1);
  const Ran tolerated = run(expiring + "tolerate.lease-exclusion = 'ttl-expiry'");
  EXPECT_EQ(tolerated.status, 0);
  EXPECT_THAT(tolerated.out, HasSubstr("after ttl-expiry (lease-exclusion, allowed by "));
  EXPECT_GT(check("lease-exclusion")["tolerated"], 0);
  EXPECT_EQ(run(plain_set + "faults = 'ttl-expiry'\ntolerate.lease-exclusion = 'ttl-expiry'").status, 1);
}

TEST_F(Verdicts, ExpectWantsExactlyItsViolations) {
  const std::string expected = plain_set + "expect.'lock/plain-set' = ['lease-exclusion']";
  EXPECT_EQ(run(expected).status, 0);
  EXPECT_EQ(run(expected, {"--faults", "none"}).status, 1);
  EXPECT_EQ(run(plain_set + "expect.'lock/plain-set' = ['mutual-exclusion']").status, 1);
  const Ran missed = run(set_nx + "trials = 10\nexpect.'lock/set-nx' = ['lease-exclusion']");
  EXPECT_EQ(missed.status, 1);
  EXPECT_THAT(missed.out, HasSubstr("expected to be violated"));
}

using Histories = WorldTest;
INSTANTIATE_TEST_SUITE_P(Worlds, Histories, worlds, world_name);

TEST_P(Histories, AgreeWithTheReport) {
  EXPECT_EQ(run(set_nx + sized(30, 500, "1s") + "faults = 'client'", {"--history", "all"}).status, 0);
  std::map<std::string, int> calls = {{"ok", 0}, {"fail", 0}, {"info", 0}};
  std::map<std::string, int> faults;
  const std::vector<Event> events = history();
  for (const Complete& done : all_of_kind<Complete>(events)) ++calls[std::string(name_of(done.outcome))];
  for (const FaultStart& fault : all_of_kind<FaultStart>(events)) ++faults[fault.name];

  const nlohmann::json reported = first_run();
  EXPECT_EQ(reported["calls"], nlohmann::json(calls));
  EXPECT_EQ(reported["commands"], all_of_kind<Exchange>(events).size());
  EXPECT_EQ(all_of_kind<Invoke>(events).size(), all_of_kind<Complete>(events).size());
  EXPECT_FALSE(faults.empty());
  for (const auto& [name, count] : reported["faults"].items()) EXPECT_EQ(count, faults[name]) << name;
}

}  // namespace
}  // namespace lockstep::testing
