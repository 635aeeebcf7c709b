#include "program/program.hpp"

namespace lockstep::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

class Search : public ProgramTest {
 protected:
  json run(const Words& arguments, int status) {
    const Ran ran = lockstep(arguments);
    EXPECT_EQ(ran.status, status) << ran.out << ran.err;
    out_ = ran.out;
    return report()["runs"][0];
  }

  std::string out_;
};

TEST_F(Search, DoesNotDependOnTheNumberOfWorkers) {
  const auto with_jobs = [&](const char* jobs) {
    return run({"run", "lock", "--recipe", "lock/blind-del", "--trials", "120", "--jobs", jobs}, 1);
  };
  const json one = with_jobs("1");
  const json five = with_jobs("5");
  for (const char* field : {"digest", "verdict", "checks", "calls", "faults", "latency_ms"})
    EXPECT_EQ(one[field], five[field]) << field;
}

TEST_F(Search, FailsFastAtTheLowestFailingTrial) {
  const json stopped =
      run({"run", "demo", "--recipe", "lock/blind-del", "--recipe", "lock/set-nx", "--fail-fast"}, 1);
  EXPECT_EQ(stopped["trials"], stopped["checks"]["lease-exclusion"]["witness"]["trial"].get<int>() + 1);
  EXPECT_EQ(report()["runs"].size(), 1);
  EXPECT_THAT(out_, HasSubstr("--fail-fast left out 1 run"));
}

TEST_F(Search, TakesADurationAsItsBudget) {
  write("s.toml", "workload = 'lock'\nrecipes = 'lock/set-nx'\ntrials = 1");
  const json timed = run({"run", "s.toml", "--duration", "2s"}, 0);
  EXPECT_GT(timed["trials"], 1);
  EXPECT_GE(timed["seconds"], 2);
  // The trials that it had time for are the first of any run.
  EXPECT_EQ(run({"run", "s.toml", "--trials", timed["trials"].dump()}, 0)["digest"], timed["digest"]);
}

TEST_F(Search, RerunsSomeTrialsAndNamesTheFirstDifference) {
  json determinism = run({"run", "demo", "--recipe", "lock/set-nx", "--trials", "100"}, 0)["determinism"];
  EXPECT_EQ(determinism, json({{"reruns", 3}, {"repeats", true}}));

  write("random.lua", R"(return { workload = "lock", release = function(c, lock) c:call("DEL", lock.key) end,
    acquire = function(c, lock)
      for member = 1, 30 do c:call("SADD", "pool", "m" .. member) end
      c:call("SPOP", "pool", 10)
      return c:call("SET", lock.key, 1, "NX", "PX", lock.ttl_ms)
    end })");
  determinism =
      run({"run", "demo", "--recipe", "random.lua", "--faults", "none", "--trials", "2", "--set", "think=0s"},
          0)["determinism"];
  EXPECT_EQ(determinism["repeats"], false);
  EXPECT_THAT(determinism["difference"].get<std::string>(), HasSubstr("sent SPOP pool 10"));
  EXPECT_THAT(out_, HasSubstr("it does not repeat"));
}

using Exhaustive = Search;

// Two clients send one command each, which may lag in 7 ways; and the clock has 15 other phases.
TEST_F(Exhaustive, TriesEachSetOfDecisionsOnce) {
  write(
      "s.toml",
      "workload = 'limiter'\nrecipes = './one.lua'\nclients = 2\ncalls = 1\nthink = '0s'\nlimiter.limit = 1");
  write("one.lua", R"(return { workload = "limiter", contract = "fixed",
    allow = function(c, request) return c:call("SET", request.key, 1, "NX", "PX", request.window_ms) end })");
  const int singles = 15 + 7 + 7;
  const int pairs = 15 * 7 + 15 * 7 + 7 * 7;
  EXPECT_EQ(run({"run", "s.toml", "--exhaustive", "0"}, 0)["trials"], 1);
  EXPECT_EQ(run({"run", "s.toml", "--exhaustive", "1"}, 0)["trials"], 1 + singles);
  const json two = run({"run", "s.toml", "--exhaustive", "2"}, 0);
  EXPECT_EQ(two["trials"], 1 + singles + pairs);
  EXPECT_EQ(two["exhaustive"],
            json::parse(R"({"decisions": 2, "complete": true, "covered_decisions": 2, "clients": 2,
    "calls": 1, "varied": ["clock-phase", "lag"], "not_varied": ["dice", "server-dice"]})"));
  EXPECT_THAT(
      out_,
      HasSubstr("tried all 289 trials with at most 2 unusual decisions, for 2 clients of 1 iteration each"));

  EXPECT_EQ(run({"run", "s.toml", "--exhaustive", "2", "--trials", "289"}, 0)["exhaustive"]["complete"],
            true);
  const json short_of_it = run({"run", "s.toml", "--exhaustive", "2", "--trials", "288"}, 3)["exhaustive"];
  EXPECT_EQ(short_of_it["complete"], false);
  EXPECT_EQ(short_of_it["covered_decisions"], 1);
}

TEST_F(Exhaustive, FindsWhatOneFaultBreaks) {
  const Words arguments = {"run",          "demo",      "--recipe", "lock/no-ttl",  "--faults",
                           "client-crash", "--clients", "2",        "--exhaustive", "1"};
  const json witness = run(arguments, 1)["checks"]["progress"]["witness"];
  EXPECT_EQ(lockstep({"replay", "lockstep-out/" + witness["replay"].get<std::string>()}).status, 1);
}

TEST_F(Exhaustive, OutOfBudgetCannotSayThatAnExpectedViolationIsMissing) {
  run({"run", "demo", "--recipe", "lock/get-then-del", "--exhaustive", "2", "--trials", "5"}, 3);
}

TEST_F(Exhaustive, IsForSimAlone) {
  const Ran ran = lockstep({"run", "demo", "--exhaustive", "1", "--mode", "live"});
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, HasSubstr("use --mode sim"));
  EXPECT_EQ(lockstep({"run", "demo", "--exhaustive", "many"}).status, 2);
}

}  // namespace
}  // namespace lockstep::testing
