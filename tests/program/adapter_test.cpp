// Adapters in a recipe's place: the workloads, and each fault's effect on a real process.
#include <csignal>
#include <sstream>
#include <thread>

#include "program/scenario_fixture.hpp"
#include "support/eventually.hpp"

namespace lockstep::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class Adapters : public ScenarioTest {
 protected:
  static std::string scenario(const std::string& workload, const std::string& options = "", int clients = 3) {
    return "workload = '" + workload + "'\nclients = " + std::to_string(clients) +
           "\nrecipes = [{ name = 'probe', adapter = '" + probe_adapter + "', options = { " + options +
           " } }]\n";
  }

  // `at_least` is for faults that begin or end by the clock. Returns what the run printed.
  std::string expect_run(int status, int iterations, const std::string& text,
                         const std::string& at_least = "1ms") {
    const Ran ran = run("min_injections = 0\nmin_iterations = " + std::to_string(iterations) + "\n" + text,
                        {"--duration", at_least});
    EXPECT_EQ(ran.status, status) << text << ran.out << ran.err;
    return ran.out;
  }

  // The commands of that name that reached the server, each as its words from `first` on.
  [[nodiscard]] Words commands(const std::string& name, std::size_t word) const {
    Words found;
    for (const Exchange& exchange : all_of_kind<Exchange>(history())) {
      if (exchange.words.front() == name) found.push_back(exchange.words.at(word));
    }
    return found;
  }

  [[nodiscard]] std::set<Process> faulted_by(const std::string& fault) const {
    std::set<Process> faulted;
    for (const Event& event : history()) {
      if (event.as<FaultStart>() != nullptr && event.as<FaultStart>()->name == fault)
        faulted.insert(event.process);
    }
    return faulted;
  }

  // The error for an adapter that is this shell script.
  std::string refusal_of(const std::string& script) {
    write("adapter.sh",
          "echo 'last words' >&2\nready() { read -r _; echo '{\"id\":1,\"type\":\"ok\"}'; }\n" + script);
    const Ran ran =
        run("workload = 'lock'\nclients = 1\nduration = '1ms'\nmin_iterations = 1\ntimeout = "
            "'1ms'\n[lock]\nttl = '10ms'",
            {"--adapter", "sh adapter.sh"});
    EXPECT_EQ(ran.status, 2) << ran.out << ran.err;
    EXPECT_THAT(ran.err, HasSubstr("the adapter `sh adapter.sh` "));
    EXPECT_THAT(ran.err, HasSubstr("The end of its log:\n  last words"));
    return ran.err;
  }
};

TEST_F(Adapters, TakeARecipesPlaceInEveryWorkload) {
  const std::map<std::string, int> runs = {
      {"lock", 200}, {"stock", 300}, {"limiter", 500}, {"register", 300}, {"queue", 60}};
  for (const auto& [workload, iterations] : runs) {
    expect_run(0, iterations, scenario(workload) + (workload == "limiter" ? "think = '0s'" : ""));
    EXPECT_EQ(first_run()["mode"], "live");
    EXPECT_GT(first_run()["commands"], 0);
  }
}

TEST_F(Adapters, MayFillAndReadTheStockThemselves) {
  expect_run(0, 300, scenario("stock", "declares = { functions = ['fill', 'read', 'setup'] }"));
  EXPECT_THAT(commands("HELLO", 1), Not(IsEmpty()));
  EXPECT_EQ(check("conservation")["result"], "held");
}

TEST_F(Adapters, ASoundLockSurvivesEveryClientFault) {
  const std::string out = expect_run(
      0, 100, scenario("lock", "threads = true", 4) + "clients_per_process = 2\nfaults = 'client'", "2s");
  EXPECT_THAT(out, HasSubstr("not tested: cancel: "));
}

TEST_F(Adapters, ALostReplyHasRunAndALostRequestHasNot) {
  const std::string selector = "faults = [{ name = 'connection-kill', command = 'EVAL', nth = 1, at = ";
  expect_run(1, 20, scenario("stock", "resend = true", 1) + selector + "'reply' }]");
  EXPECT_EQ(check("conservation")["result"], "violated");
  EXPECT_THAT(read("lockstep-out/summary.md"), HasSubstr("the reply to EVAL stock:0 is lost"));
  EXPECT_EQ(std::ranges::count(commands("EVAL", 5), "order1"), 2);

  expect_run(0, 20, scenario("stock", "resend = true", 1) + selector + "'request' }]");
  EXPECT_EQ(check("conservation")["result"], "held");
  EXPECT_EQ(std::ranges::count(commands("EVAL", 5), "order1"), 1);
}

// The first holder's DEL runs after 800 ms, in the middle of the second's hold, from 600 to 1,000.
TEST_F(Adapters, AHeldRequestRunsLate) {
  expect_run(0, 1000,
             scenario("lock", "get_then_del = true") +
                 "think = '2ms'\nfaults = [{ name = 'delay', command = 'DEL', at = 'request', chance = 1, "
                 "duration = '400ms' }]\n[expect]\nprobe = ['lease-exclusion']\n"
                 "[lock]\nttl = '600ms'\nhold = '400ms'",
             "2s");
}

TEST_F(Adapters, APauseStopsTheWatchdogAndAnOverstayDoesNot) {
  const std::string selector =
      "', at = 'section', nth = 1, duration = '900ms' }]\n[lock]\nttl = '600ms'\nhold = '200ms'";
  const std::string watchdog = scenario("lock", "watchdog = true", 1) + "think = '0s'\nfaults = [{ name = '";
  expect_run(3, 2, watchdog + "overstay" + selector);
  EXPECT_THAT(all_of_kind<Lost>(history()), IsEmpty());
  EXPECT_GE(all_of_kind<Renewed>(history()).size(), 3);
  expect_run(3, 2, watchdog + "gc-pause" + selector);
  EXPECT_THAT(all_of_kind<Lost>(history()), ElementsAre(Lost{1}));
}

TEST_F(Adapters, AFaultOfAProcessHitsEveryClientInIt) {
  expect_run(0, 200,
             scenario("lock", "threads = true", 4) + "clients_per_process = 2\nfaults = [" +
                 "{ name = 'gc-pause', client = 1, at = 'between-calls', nth = 1, duration = '20ms' },"
                 "{ name = 'client-crash', client = 4, at = 'between-calls', nth = 1 }]");
  EXPECT_THAT(faulted_by("gc-pause"), ElementsAre(Process{1}, Process{2}));
  EXPECT_THAT(faulted_by("client-crash"), ElementsAre(Process{3}, Process{4}));
  EXPECT_EQ(all_of_kind<Crashed>(history()).size(), 2);
  EXPECT_EQ(first_run()["faults"]["gc-pause"], 1);
}

TEST_F(Adapters, ACrashLeavesALockWithoutExpiryStuck) {
  expect_run(
      1, 100,
      scenario("lock", "no_ttl = true") + "faults = [{ name = 'client-crash', at = 'section', nth = 1 }]");
  EXPECT_EQ(check("progress")["result"], "violated");
}

TEST_F(Adapters, ClockSkewMovesTheWallClock) {
  expect_run(3, 3,
             scenario("lock", "tell_time = true", 1) +
                 "settle = '200ms'\nfaults = [{ name = 'clock-skew', client = 1, duration = '-1h' }]");
  EXPECT_THAT(commands("SET", 2), Contains("-3600"));
  EXPECT_EQ(first_run()["faults"]["clock-skew"], 1);
}

TEST_F(Adapters, AFaultThatCannotBeInjectedIsRefusedByName) {
  const Ran unskewed = run("workload = 'lock'\nfaults = 'clock-skew'",
                           {"--adapter", "exec env -u LD_PRELOAD " + probe_adapter});
  EXPECT_EQ(unskewed.status, 2);
  EXPECT_THAT(unskewed.err, HasSubstr("its clock cannot be set"));
  EXPECT_THAT(run(scenario("lock") + "faults = 'cancel'").err,
              HasSubstr("cancel cannot be injected into the adapter"));

  expect_run(0, 50,
             scenario("lock", "threads = true, declares = { cancel = true }") +
                 "faults = [{ name = 'cancel', nth = 1 }]");
  EXPECT_EQ(first_run()["faults"]["cancel"], 1);
}

TEST_F(Adapters, ASweepFindsTheOnePointThatMatters) {
  const Ran ran = run(
      scenario("lock", "resend = true, no_ttl = true") + "faults = 'connection-kill'\n[lock]\nttl = '100ms'",
      {"--sweep"});
  EXPECT_EQ(ran.status, 1) << ran.out << ran.err;
  EXPECT_EQ(check("progress")["result"], "violated");
}

TEST_F(Adapters, ASweepOfARecipeInjectsAtEachPointOnce) {
  const Ran ran = run(set_nx + "clients = 3\nfaults = ['connection-kill']\nsweep = true");
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("the sweep learnt 4 points, and made 4 of 4 injections"));
  EXPECT_EQ(first_run()["faults"]["connection-kill"], 4);
}

TEST_F(Adapters, OneThatDiesInACallGivesInfoAndIsReplaced) {
  const std::string out = expect_run(0, 100, scenario("lock", "die_at = 8") + "think = '0s'");
  EXPECT_GT(first_run()["calls"]["info"], 0);
  EXPECT_THAT(out, HasSubstr("exited with status 1: ValueError: out of luck"));
}

TEST_F(Adapters, OneThatBypassesTheProxyIsInconclusive) {
  const std::string out = expect_run(3, 10, scenario("lock", "bypass = true", 1));
  EXPECT_THAT(out, HasSubstr("without a command through the proxy"));
}

TEST_F(Adapters, OneThatIsKeptFromRunningIsAStall) {
  write("pid", "");
  write("test.toml", scenario("lock", "announce = 'pid'", 1) + "duration = '10m'\n[lock]\nttl = '1s'");
  const pid_t run = start({"run", "test.toml"});
  ASSERT_TRUE(eventually([&] { return read("pid").ends_with('\n'); }));
  const pid_t adapter = std::stoi(read("pid"));
  // The length of the stop is what is under test.
  kill(adapter, SIGSTOP);
  std::this_thread::sleep_for(std::chrono::milliseconds(800));
  kill(adapter, SIGCONT);
  kill(run, SIGINT);
  EXPECT_EQ(finish(run).status, 128 + SIGINT);
  EXPECT_THAT(all_of_kind<Stall>(history()), Not(IsEmpty()));
}

TEST_F(Adapters, NoGrandchildOutlivesAKilledRun) {
  write("pids", "");
  write("test.toml", scenario("lock", "grandchild = 'pids'", 2) + "duration = '1m'\nfaults = 'gc-pause'");
  const pid_t run = start({"run", "test.toml"});
  EXPECT_TRUE(eventually([&] { return std::ranges::count(read("pids"), '\n') >= 3; }));
  kill(run, SIGKILL);
  EXPECT_EQ(finish(run).status, 128 + SIGKILL);
  std::istringstream pids(read("pids"));
  for (pid_t pid = 0; pids >> pid;) EXPECT_TRUE(eventually([&] { return kill(pid, 0) != 0; })) << pid;
}

TEST_F(Adapters, MisdeedsAreErrorsWithTheEndOfTheLog) {
  EXPECT_THAT(refusal_of("exit 7"), HasSubstr("exited with status 7 before it answered init"));
  EXPECT_THAT(refusal_of(R"(echo '{"id":1,"type":"fail","error":"no licence"}'; sleep 9)"),
              HasSubstr("refused to start: no licence"));
  EXPECT_THAT(refusal_of("echo Listening; sleep 9"),
              HasSubstr("printed `Listening`, which is no JSON object"));
  EXPECT_THAT(refusal_of(R"(ready; read -r _; echo '{"id":99,"type":"ok"}'; sleep 9)"),
              HasSubstr("answered the id 99, which no request had"));
  EXPECT_THAT(refusal_of(R"(ready; read -r _; echo '{"id":2,"type":"okay"}'; sleep 9)"),
              HasSubstr("valid names: ok, fail, info"));
  EXPECT_THAT(refusal_of(R"(ready; yes '{"event":"lost","token":"t0"}')"), HasSubstr("floods its output"));
  EXPECT_THAT(refusal_of("ready; cat /dev/zero"), HasSubstr("a line of over 1 MiB"));
}

TEST_F(Adapters, OneThatHangsInACallIsAnError) {
  EXPECT_THAT(refusal_of("ready; sleep 600"), HasSubstr("hangs: it has not answered acquire"));
}

TEST_F(Adapters, OneThatHangsAtItsStartIsAnError) {
  EXPECT_THAT(refusal_of("sleep 600"), HasSubstr("hangs: it has not answered init"));
}

TEST_F(Adapters, StayBehindTheProxyWhenTheyDiscoverNodes) {
  for (const std::string topology : {"cluster", "sentinel"}) {
    expect_run(0, 100, scenario("lock", "discover = true", 2) + "topology = '" + topology + "'");
  }
}

TEST_F(Adapters, FindThePrimaryAtTheFirstAddressAfterAFailover) {
  expect_run(0, 50,
             scenario("lock", "", 2) +
                 "topology = 'replica'\nrequire = 'progress'\nfaults = [{ name = 'failover', nth = 1 }]",
             "1s");
  EXPECT_EQ(first_run()["faults"]["failover"], 1);
  EXPECT_EQ(check("progress")["result"], "held");
}

TEST_F(Adapters, AreComparedWithRecipes) {
  write("test.toml", "workload = 'lock'\nfaults = 'network'\nclients = 2\nmin_iterations = 60");
  const Ran ran = lockstep({"compare", "test.toml", "--recipe", "lock/set-nx", "--adapter", probe_adapter,
                            "--trials", "100", "--duration", "300ms", "--repeats", "2", "--vary", "none"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_EQ(report()["comparison"]["recipes"].size(), 2);
  EXPECT_EQ(report()["runs"][1]["recipe"], probe_adapter);
  EXPECT_EQ(report()["runs"][1]["mode"], "sim");
}

}  // namespace
}  // namespace lockstep::testing
