#include <csignal>

#include "program/program.hpp"
#include "support/eventually.hpp"

namespace lockstep::testing {
namespace {

using nlohmann::json;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Compare : public ProgramTest {
 protected:
  static inline const std::string stock =
      "workload = 'stock'\nrecipes = ['stock/joint-lock', 'stock/lua']\ntrials = 100\n";

  Ran compare(const std::string& scenario, const Words& flags = {"--repeats", "1"}) {
    write("s.toml", "min_iterations = 100\n" + scenario);
    Words words = {"compare", "s.toml", "--duration", "150ms"};
    words.insert(words.end(), flags.begin(), flags.end());
    return lockstep(words);
  }

  [[nodiscard]] json row(int index) const { return report()["comparison"]["recipes"][index]; }
};

TEST_F(Compare, TheSafeRecipeWinsAndTheOtherHasAWitnessThatReplays) {
  const Ran ran = compare(stock + "faults = 'classic'\n[stock]\ninitial = 6\n", {"--repeats", "2"});
  ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
  const json whole = report();
  EXPECT_EQ(whole["comparison"]["columns"],
            json({"none", "gc-pause", "ttl-expiry", "connection-kill", "script-flush", "together", "load"}));
  EXPECT_EQ(row(0)["recipe"], "stock/lua");
  EXPECT_EQ(row(0)["place"], 1);
  EXPECT_EQ(row(0)["survival"]["ttl-expiry"]["outcome"], "moot");
  EXPECT_EQ(row(0)["figures"]["throughput"]["samples"].size(), 2);
  EXPECT_EQ(row(1)["safety"], "unsafe");
  EXPECT_FALSE(row(1).contains("place"));
  EXPECT_EQ(row(1)["survival"]["script-flush"]["outcome"], "held");

  const json paused = whole["runs"][row(1)["survival"]["gc-pause"]["run"].get<std::size_t>()];
  EXPECT_EQ(paused["faults"].size(), 1);
  const std::string replay =
      "lockstep-out/" + paused["checks"]["no-overdraft"]["witness"]["replay"].get<std::string>();
  EXPECT_EQ(lockstep({"replay", replay}).status, 1);
  for (const std::string& form : {ran.out, read("lockstep-out/summary.md"), read("lockstep-out/junit.xml")}) {
    EXPECT_THAT(form, HasSubstr("lockstep replay " + replay));
    EXPECT_THAT(form, HasSubstr("UNSAFE"));
    EXPECT_THAT(form, HasSubstr("breaks no-overdraft"));
    EXPECT_THAT(form, HasSubstr("Recommended: stock/lua, the only recipe shown to be safe."));
    EXPECT_THAT(form, Not(HasSubstr("PASS")));
  }
  EXPECT_THAT(read("lockstep-out/junit.xml"), Not(HasSubstr("<failure")));
}

TEST_F(Compare, RoundsAlternateAndACurveIsDrawnAgainFromTheReport) {
  const Ran ran =
      compare(stock + "[compare]\nrepeats = 2\nvary.keys = [1, 3]\n[compare.load]\nclients = 4\n", {});
  ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
  const json whole = report();
  Words order;
  for (const json& run : whole["runs"]) {
    if (run["mode"] == "live")
      order.push_back(run["scenario"].get<std::string>() + ": " + run["recipe"].get<std::string>());
  }
  EXPECT_THAT(order, ElementsAre("s, load, round 1: stock/joint-lock", "s, load, round 1: stock/lua",
                                 "s, load, round 2: stock/lua", "s, load, round 2: stock/joint-lock",
                                 "s, keys 3, round 1: stock/joint-lock", "s, keys 3, round 1: stock/lua",
                                 "s, keys 3, round 2: stock/lua", "s, keys 3, round 2: stock/joint-lock"));
  EXPECT_EQ(row(0)["curve"][0], row(0)["figures"]);
  EXPECT_NE(row(0)["curve"][1], row(0)["figures"]);
  EXPECT_THAT(ran.out, HasSubstr("4 clients, 1 key, stock 1000, think 0ms, 150ms a run, at least 100"));
  EXPECT_THAT(ran.out, HasSubstr("under contention alone"));
  EXPECT_THAT(ran.out, HasSubstr("With 2 repeats no difference can be told from noise"));

  const std::string summary = read("lockstep-out/summary.md");
  std::filesystem::remove(folder() / "lockstep-out/summary.md");
  EXPECT_EQ(lockstep({"report", "lockstep-out"}).out, ran.out);
  EXPECT_EQ(read("lockstep-out/summary.md"), summary);

  json damaged = whole;
  damaged["comparison"]["recipes"][0]["survival"]["none"]["run"] = 999;
  write("damaged/report.json", damaged.dump());
  const Ran refused = lockstep({"report", "damaged"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("names a run that it lacks"));
}

TEST_F(Compare, AnExpectedViolationIsUnsafeAndItsCheckIsRequiredOfAll) {
  const Ran ran = compare(
      "workload = 'lock'\nrecipes = ['lock/set-nx', 'lock/fenced']\nfaults = 'gc-pause'\ntrials = 40\n"
      "[expect]\n'lock/set-nx' = ['mutual-exclusion']\n");
  EXPECT_EQ(ran.status, 1) << ran.out << ran.err;
  EXPECT_EQ(report()["verdict"], "fail");
  EXPECT_EQ(row(1)["survival"]["gc-pause"]["broken"], json({"mutual-exclusion"}));
}

TEST_F(Compare, AnExpectedViolationThatIsNotFoundLeavesItsRecipeUnproven) {
  const Ran ran = compare(stock + "[expect]\n'stock/lua' = ['no-overdraft']\n");
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("stock/lua is unproven (none): no-overdraft was expected to be violated"));
}

TEST_F(Compare, AHoldMeantForTheVirtualClockRaisesNoAlarmUnderLoad) {
  const Ran ran = compare(
      "workload = 'lock'\nrecipes = ['lock/set-nx', 'lock/fenced']\nrequire = 'mutual-exclusion'\ntrials = "
      "100\n"
      "[lock]\nhold = '2s'\n");
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("hold 1ms"));
}

TEST_F(Compare, AFaultThatWasNeverInjectedLeavesNoWinner) {
  write("selected.toml", "faults = [{ name = 'delay', command = 'XADD' }]");
  const Ran ran = compare(stock + "faults = './selected.toml'\n");
  EXPECT_EQ(ran.status, 3) << ran.out << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("stock/lua is unproven (delay): the fault was never injected."));
}

TEST_F(Compare, ABrokenLockIsNotRecommendedOnAShortRun) {
  const std::string locks =
      "workload = 'lock'\nrecipes = ['lock/get-then-del', 'lock/set-nx']\nfaults = 'gc-pause'\n";
  const Ran ran = compare(locks + "trials = 3\n");
  EXPECT_EQ(ran.status, 3) << ran.out << ran.err;
  EXPECT_EQ(row(0)["recipe"], "lock/get-then-del");
  EXPECT_EQ(row(0)["survival"]["gc-pause"]["outcome"], "unshown");
  EXPECT_EQ(row(0)["survival"]["gc-pause"]["evidence"]["trials"], 3);
  EXPECT_EQ(report()["comparison"]["recommended"], json::array());
  EXPECT_THAT(ran.out, HasSubstr("not shown: fewer than 100 trials, so raise --trials"));
  EXPECT_THAT(ran.out, HasSubstr("\nNo recommendation: no recipe was shown to be safe.\n"));

  EXPECT_EQ(compare(locks + "trials = 100\n").status, 0);
  EXPECT_EQ(report()["comparison"]["recommended"], json({"lock/set-nx"}));
  EXPECT_EQ(row(1)["safety"], "unsafe");
}

// A cluster is run in live alone.
TEST_F(Compare, AFewCallsInLiveShowNothingSoARunWithoutADurationGoesOn) {
  write(
      "s.toml",
      "workload = 'lock'\nrecipes = ['lock/get-then-del', 'lock/set-nx']\ntopology = 'cluster'\nclients = 2\n"
      "think = '50ms'\n[lock]\nttl = '1s'\nhold = '40ms'\n[compare.load]\nduration = '100ms'\n");
  const Ran ran =
      lockstep({"compare", "s.toml", "--repeats", "1", "--duration", "100ms", "--set", "min_iterations=40"});
  EXPECT_EQ(ran.status, 3) << ran.out << ran.err;
  EXPECT_EQ(row(0)["survival"]["none"]["reason"], "fewer than 300 calls, so raise --duration");

  EXPECT_EQ(lockstep({"compare", "s.toml", "--repeats", "1"}).status, 0);
  EXPECT_EQ(row(0)["survival"]["none"]["outcome"], "held");
}

TEST_F(Compare, ACurveOverRatesMarksTheRateThatWasMissed) {
  // Two clients that hold for 10 ms cannot start 5,000 iterations a second.
  const Ran ran = compare(
      "workload = 'lock'\nrecipes = ['lock/set-nx', 'lock/fenced']\ntrials = 100\n"
      "[compare.load]\nclients = 2\nlock.keys = 64\nlock.hold = '10ms'\n",
      {"--repeats", "1", "--vary", "rate=10,5000"});
  ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_EQ(row(0)["curve_missed_rounds"], json({0, 1}));
  EXPECT_LT(row(0)["curve"][1]["achieved_per_s"]["median"], 5000);
  EXPECT_THAT(ran.out, ContainsRegex("offered/s +achieved/s +p50 ms +p99 ms"));
  EXPECT_THAT(ran.out, ContainsRegex("lock/fenced +5000 [ .0-9]+ missed in 1 of 1"));
  EXPECT_THAT(read("lockstep-out/summary.md"), HasSubstr("### Latency against load"));
  EXPECT_EQ(lockstep({"report", "lockstep-out"}).out, ran.out);
}

TEST_F(Compare, AScenarioSizedForLiveIsStillSimulated) {
  const Ran ran = compare(
      stock + "mode = 'live'\nclients = 30\n[stock]\ninitial = 1000000000\n[gates]\nmin_throughput = 1e9\n");
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_EQ(row(0)["survival"]["none"]["outcome"], "held");
  EXPECT_EQ(row(0)["survival"]["none"]["mode"], "sim");
  EXPECT_THAT(ran.out, HasSubstr("30 clients, 1 key, stock 1000000000"));
}

TEST_F(Compare, ABusyLockIsNotTakenForASoldOutStock) {
  write("s.toml", stock + "[compare.load]\nclients = 16\nstock.initial = 1000000\n");
  ASSERT_EQ(
      lockstep({"compare", "s.toml", "--duration", "1ms", "--set", "min_iterations=2000", "--repeats", "1"})
          .status,
      0);
  const json locked = report()["runs"][2];
  ASSERT_GT(locked["fail_reasons"]["locked"], 100);
  EXPECT_EQ(locked["load"].value("restocking", 0.0), 0);
}

TEST_F(Compare, AnInterruptedComparisonReportsWhatItHas) {
  write("s.toml", stock);
  const pid_t process = start({"compare", "s.toml", "--duration", "1h", "--history", "all"});
  const auto loaded = folder() / "lockstep-out/histories/s-load-round-1.stock-joint-lock.jsonl.zst";
  EXPECT_TRUE(eventually([&] { return exists(loaded); }));
  kill(process, SIGINT);
  const Ran ran = finish(process);
  EXPECT_EQ(ran.status, 128 + SIGINT);
  EXPECT_EQ(report()["verdict"], "inconclusive");
  EXPECT_EQ(report()["comparison"]["interrupted"], true);
  EXPECT_EQ(row(0)["survival"]["none"]["outcome"], "held");
  EXPECT_TRUE(row(0)["figures"].empty());
  EXPECT_THAT(ran.out, HasSubstr("Interrupted, so no recipe is ranked."));
}

TEST_F(Compare, BadInputIsRefusedBeforeAnyRun) {
  const std::vector<std::tuple<std::string, Words, std::string>> cases = {
      {"", {"--recipe", "stock/lua"}, "from 2 to 16 recipes, but s has 1"},
      {"", {"demo"}, "takes one scenario"},
      {"", {"--mode", "sim"}, "unknown flag --mode"},
      {"", {"--repeats", "0"}, "--repeats 0: repeats must be"},
      {"", {"--vary", "client=1,2"}, R"(did you mean "clients"?)"},
      {"", {"--vary", "clients"}, "write clients=2,8,32"},
      {"", {"--vary", "clients=4,x"}, "--vary clients=4,x: "},
      {"", {"--vary", "keys=4,2"}, "must rise, but 2 follows 4"},
      {"", {"--vary", "rate=0,100"}, "--vary rate=0,100: "},
      {"[stock]\nkey = 'one'", {"--vary", "keys=1,2"}, "s.toml:6: the template"},
      {"[compare]\nrepeat = 3", {}, R"(s.toml:6: unknown key "repeat" in compare)"},
      {"[compare]\nvary = { clients = [1, 2], keys = [1, 2] }", {}, "only one of clients, keys and rate"},
      {"[compare.load]\noptions.fast = true", {}, R"([compare.load] cannot change "options")"},
      {"[compare.sim]\nlimiter.contract = 'aligned'", {}, "[limiter] is another workload's table"},
      {"[compare.load]\nstock.intial = 3", {}, R"(s.toml:6: unknown key "intial")"},
      {"[compare.sim]\nclients = 0", {}, "s.toml:6: compare.sim.clients must be"},
  };
  for (const auto& [more, flags, complaint] : cases) {
    const Ran ran = compare(stock + more, flags);
    EXPECT_EQ(ran.status, 2) << complaint;
    EXPECT_THAT(ran.err, HasSubstr(complaint));
    EXPECT_FALSE(exists(folder() / "lockstep-out")) << complaint;
  }
}

TEST_F(Compare, TheTrialsCannotHaveAContractOfTheirOwn) {
  const Ran ran = compare(
      "workload = 'limiter'\nrecipes = ['limiter/bucket', 'limiter/gcra']\n"
      "[compare.sim]\nlimiter.contract = 'aligned'");
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, HasSubstr("[compare.sim] cannot change the contract"));
  EXPECT_FALSE(exists(folder() / "lockstep-out"));
}

TEST_F(Compare, TheShippedComparisonsRun) {
  for (const std::string name : {"compare/waiting-locks", "compare/stock", "compare/limiters"}) {
    const Ran ran = lockstep({"compare", name, "--faults", "script-flush", "--trials", "100", "--repeats",
                              "1", "--duration", "100ms", "--set", "min_iterations=100", "--vary", "none"});
    EXPECT_EQ(ran.status, 0) << name << ran.out << ran.err;
    EXPECT_THAT(ran.out + ran.err, Not(HasSubstr("has no effect")));
  }
}

}  // namespace
}  // namespace lockstep::testing
