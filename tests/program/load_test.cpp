// Open loops, warm-ups, the choice of keys, and interrupts.
#include <csignal>

#include "program/scenario_fixture.hpp"
#include "support/eventually.hpp"

namespace lockstep::testing {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;

class LiveLoad : public ScenarioTest {
 protected:
  static inline const std::string live = set_nx + "mode = 'live'\nlock.ttl = '5s'\ntimeout = '30s'\n";
};

TEST_F(LiveLoad, AnOpenLoopPlansItsIterationsEvenlyAndLeavesTheWarmUpOut) {
  const Ran ran = run(live + "lock.hold = '15ms'\nwarmup = '300ms'\nduration = '1s'\nrate = [100, 200]");
  ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
  const json loop = first_run()["load"]["open_loop"];
  EXPECT_EQ(loop["planned"], 150);
  EXPECT_EQ(loop["steps"].size(), 2U);

  int warm = 0;
  int measured = 0;
  Time slowest{};
  for (const Event& event : history()) {
    const auto* done = event.as<Complete>();
    if (done == nullptr || done->call.op != lock::ops::acquire || done->call.probe) continue;
    EXPECT_GT(done->call.late, 0s);
    ++(done->call.warm_up ? warm : measured);
    if (!done->call.warm_up) slowest = std::max(slowest, event.time - done->started + done->call.late);
  }
  EXPECT_THAT(warm, AllOf(::testing::Gt(0), ::testing::Le(30)));
  EXPECT_EQ(measured + loop["unserved"].get<int>(), 150);
  EXPECT_DOUBLE_EQ(first_run()["latency_ms"]["acquire"]["max"], static_cast<double>(slowest.count()) / 1e6);
  EXPECT_GT(first_run()["load"]["server_cpu_per_success_ms"], 0);
}

TEST_F(LiveLoad, AClosedLoopGoesOnUntilItsIterationsHaveBegunAndClientsCrashMeanwhile) {
  const Ran ran = run(
      set_nx +
      "mode = 'live'\nwarmup = '200ms'\nduration = '1ms'\nmin_iterations = 300\nthink = '10ms'\n"
      "min_injections = 0\nfaults = 'client-crash'\nlock = { ttl = '20ms', hold = '1ms' }\ntimeout = '30s'");
  ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
  int measured = 0;
  int before_last_crash = 0;
  for (const Event& event : history()) {
    const auto* begun = event.as<Invoke>();
    if (begun != nullptr && begun->call.op == lock::ops::acquire && !begun->call.probe &&
        !begun->call.warm_up)
      ++measured;
    if (event.as<Crashed>() != nullptr) before_last_crash = measured;
  }
  EXPECT_GE(measured, 300);
  EXPECT_THAT(before_last_crash, AllOf(::testing::Gt(8), ::testing::Le(200)));
}

TEST_F(LiveLoad, ACountThatIsOutOfReachEndsTheRunAndIsNoPass) {
  const std::string endless =
      "mode = 'live'\nduration = '1ms'\nmin_iterations = 1000000000\ntimeout = '100ms'\nsettle = '100ms'\n";
  write_lock("while not c:call('SET', lock.key, lock.token, 'NX') do c:sleep(10) end return true");
  EXPECT_EQ(run(mine + endless +
                "faults = [{ name = 'client-crash', at = 'section', nth = 1 }, { name = 'client-crash', at = "
                "'request', chance = 0.1 }]")
                .status,
            1);
  EXPECT_EQ(check("progress")["result"], "violated");

  EXPECT_EQ(
      run(set_nx + endless + "faults = [{ name = 'client-crash', at = 'between-calls', chance = 1 }]").status,
      3);
  EXPECT_THAT(first_run()["reasons"].dump(), HasSubstr("after 0 of the 1000000000 iterations"));
}

TEST_F(LiveLoad, TheChecksJudgeTheWarmUp) {
  write_lock(
      "if tonumber(lock.token:sub(2)) <= 8 then return true end\n"
      "return c:call('SET', lock.key, lock.token, 'NX', 'PX', lock.ttl_ms)");
  EXPECT_EQ(
      run(mine + "mode = 'live'\nwarmup = '500ms'\nduration = '1ms'\nmin_iterations = 20\nthink = '0s'\n"
                 "lock = { ttl = '5s', hold = '10ms' }")
          .status,
      1);
  EXPECT_EQ(check("lease-exclusion")["result"], "violated");
}

TEST_F(LiveLoad, ARateThatIsNotMetIsToldInEveryFormAndPassesNoLatencyGate) {
  const Ran ran = run(live +
                      "clients = 2\nlock.keys = 1000\nlock.hold = '50ms'\nduration = '500ms'\nrate = 1000\n"
                      "gates.latency.acquire.p99 = '1h'");
  EXPECT_EQ(ran.status, 3);
  EXPECT_EQ(first_run()["gates"]["latency.acquire.p99"]["result"], "unknown");
  const json loop = first_run()["load"]["open_loop"];
  EXPECT_GT(loop["unserved"], 400);
  EXPECT_LT(loop["achieved_per_s"], 50);
  const auto tells = AllOf(HasSubstr("the rate was not met"), HasSubstr("planned iterations never started"),
                           HasSubstr("achieved/s"), HasSubstr("time to acquire"));
  const std::string summary = read("lockstep-out/summary.md");
  EXPECT_THAT(ran.out, tells);
  EXPECT_THAT(summary, tells);

  const Ran again = lockstep({"report", "lockstep-out"});
  EXPECT_THAT(ran.out, HasSubstr(again.out));
  EXPECT_THAT(again.out, tells);
  EXPECT_EQ(read("lockstep-out/summary.md"), summary);
}

TEST_F(LiveLoad, AServerThatRefusesInfoGivesNoCpuTime) {
  write_lock(
      "if lock.token == 't1' then c:call('ACL', 'SETUSER', 'default', '-info') end\n"
      "return c:call('SET', lock.key, lock.token, 'NX', 'PX', lock.ttl_ms)");
  const Ran ran = run(mine +
                      "mode = 'live'\nduration = '300ms'\nmin_iterations = 100\nthink = '0s'\nlock = { ttl = "
                      "'5s', hold = '1ms' }");
  ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_TRUE(first_run()["load"].contains("harness_busy"));
  EXPECT_FALSE(first_run()["load"].contains("server_busy"));
}

class Skew : public WorldTest {};
INSTANTIATE_TEST_SUITE_P(Worlds, Skew, worlds, world_name);

TEST_P(Skew, MostIterationsGoToTheHotKey) {
  const Ran ran =
      run(set_nx + sized(30, 2000) + "think = '0s'\n[lock]\nkeys = 100\nkey_choice = 'hot'\nhold = '1ms'",
          {"--history", "all"});
  ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
  std::array<int, 2> iterations{};
  for (const auto& [call] : all_of_kind<Invoke>(history())) {
    if (call.op == lock::ops::acquire && !call.probe) ++iterations.at(call.items.at(0).key == Key{0} ? 0 : 1);
  }
  EXPECT_GT(iterations[0], 4 * iterations[1]);
  EXPECT_GT(iterations[1], 0);
}

class Interrupt : public WorldTest {
 protected:
  // Returns once the recipe has printed "at work".
  pid_t start_working(const std::string& scenario) {
    write("test.toml", scenario + sized(100'000'000, 1, "1h"));
    const pid_t process = start({"run", "test.toml", "--jobs", "1"});
    EXPECT_TRUE(eventually([&] { return read(".stderr").find("at work") != std::string::npos; }));
    return process;
  }

  static inline const std::string announce = "if lock.token == 't9' then print('at work') end\n";
};
INSTANTIATE_TEST_SUITE_P(Worlds, Interrupt, worlds, world_name);

TEST_P(Interrupt, EndsTheRunInOrderAndSaysWhatItLeftOut) {
  write_lock(announce + "return c:call('SET', lock.key, lock.token, 'NX', 'PX', lock.ttl_ms)");
  const pid_t process = start_working("workload = 'lock'\nrecipes = ['./mine.lua', 'lock/set-nx']\n");
  kill(process, SIGINT);
  const Ran ran = finish(process);
  EXPECT_EQ(ran.status, 130);
  EXPECT_EQ(report()["verdict"], "inconclusive");
  EXPECT_EQ(report()["interrupted"], true);
  EXPECT_EQ(report()["runs"].size(), 1U);
  EXPECT_EQ(check("progress")["result"], "held");
  EXPECT_FALSE(all_of_kind<Probed>(history()).empty());
  EXPECT_THAT(ran.out, AllOf(HasSubstr("Interrupted."), HasSubstr("left out 1 run")));
  EXPECT_THAT(read("lockstep-out/junit.xml"), HasSubstr("interrupted"));
  EXPECT_THAT(lockstep({"report", "lockstep-out"}).out, HasSubstr("Interrupted."));
  EXPECT_THAT(read("lockstep-out/summary.md"), HasSubstr("INCONCLUSIVE (interrupted)"));
}

TEST_P(Interrupt, KeepsTheViolationsSoFar) {
  write_lock(announce + "return c:call('SET', lock.key, lock.token)");
  const pid_t process = start_working(mine + "think = '0s'\nlock = { ttl = '5s', hold = '20ms' }\n");
  kill(process, SIGTERM);
  EXPECT_EQ(finish(process).status, 143);
  EXPECT_EQ(report()["verdict"], "fail");
  EXPECT_EQ(first_run()["interrupted"], true);
  EXPECT_TRUE(check("lease-exclusion").contains("witness"));
}

// Two different signals, because two of a kind may arrive as one.
TEST_P(Interrupt, ASecondOneStopsAtOnce) {
  write_lock(announce + "for _ = 1, 1e6 do end c:sleep(20) return false");
  const pid_t process = start_working(mine + "calls = 2000\nsettle = '1h'\n");
  kill(process, SIGINT);
  kill(process, SIGTERM);
  EXPECT_THAT(finish(process).status, ::testing::AnyOf(130, 143));
  EXPECT_FALSE(std::filesystem::exists(folder() / "lockstep-out/report.json"));
}

}  // namespace
}  // namespace lockstep::testing
