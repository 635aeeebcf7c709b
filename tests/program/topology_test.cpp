#include <algorithm>
#include <csignal>
#include <regex>
#include <set>

#include "program/scenario_fixture.hpp"
#include "redis/transport/socket.hpp"
#include "support/eventually.hpp"

namespace lockstep::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Topologies : public ScenarioTest {
 protected:
  static std::string live(const std::string& topology, const std::string& at_least = "600ms",
                          int iterations = 50) {
    return "mode = 'live'\ntopology = '" + topology + "'\nduration = '" + at_least +
           "'\nmin_injections = 0\nmin_iterations = " + std::to_string(iterations) + "\n";
  }
  // Early enough for the shortest run, however slow the machine.
  static std::string once(const std::string& fault, const std::string& selector, int nth = 5) {
    return "faults = [{ name = '" + fault + "', at = 'request', nth = " + std::to_string(nth) + ", " +
           selector + " }]\n";
  }

  void expect(int status, const std::string& scenario, const Words& flags = {}) {
    const Ran ran = run(scenario, flags);
    EXPECT_EQ(ran.status, status) << scenario << ran.out << ran.err;
  }

  // The nodes that gave a reply which begins so.
  [[nodiscard]] std::set<int> nodes_answering(const std::string& beginning) const {
    std::set<int> nodes;
    for (const Exchange& exchange : all_of_kind<Exchange>(history())) {
      if (exchange.reply.starts_with(beginning)) nodes.insert(exchange.node);
    }
    return nodes;
  }

  // A server program that notes each process in `pids`, and then goes on as `rest` says.
  std::string wrapper(const std::string& rest = "exec redis-server \"$@\"") {
    write("server.sh", "#!/bin/sh\necho $$ >> '" + (folder() / "pids").string() + "'\n" + rest + "\n");
    fs::permissions(folder() / "server.sh", fs::perms::owner_exec, fs::perm_options::add);
    return folder() / "server.sh";
  }

  [[nodiscard]] std::vector<int> processes_left() const {
    std::istringstream pids(read("pids"));
    std::vector<int> left(std::istream_iterator<int>(pids), {});
    EXPECT_FALSE(left.empty());
    std::erase_if(left, [](int pid) { return kill(pid, 0) != 0; });
    return left;
  }

  static inline const std::string stock = "workload = 'stock'\nrecipes = 'stock/lua'\n";
  static inline const std::string redlock =
      "workload = 'lock'\nrecipes = 'lock/redlock'\ntopology = 'independent'\n";
  static inline const std::string roomy = "lock.ttl = '300ms'\n";
};

TEST_F(Topologies, EachFormsSurvivesARestartAndLeavesNoProcess) {
  for (const char* topology : {"independent", "replica", "sentinel", "cluster"}) {
    expect(0, stock + live(topology) + once("server-restart", "how = 'aof'"), {"--server", wrapper()});
    EXPECT_THAT(processes_left(), IsEmpty()) << topology;
  }
}

using EveryServerTopology = Topologies;

TEST_F(EveryServerTopology, LetsNobodyInWithoutAPasswordThatNoCommandLineShows) {
  const std::string server =
      wrapper("echo \"$@\" >> '" + (folder() / "arguments").string() + "'\nexec redis-server \"$@\"");
  write_lock("c:call('RESET') print(c:call('CONFIG', 'GET', 'requirepass')[2]) c:call('SET', 'ready', 1)");
  write("test.toml", mine + live("sentinel", "10m") + "clients = 1\nthink = '50ms'\n");
  const pid_t process = start({"run", "test.toml", "--server", server});
  std::string password;
  ASSERT_TRUE(eventually([&] {
    const std::string printed = read(".stderr");
    std::smatch found;
    if (std::regex_search(printed, found, std::regex("[0-9a-f]{32}"))) password = found.str();
    return !password.empty();
  }));
  const std::string arguments = read("arguments");
  EXPECT_THAT(arguments, ::testing::Not(HasSubstr(password)));
  const std::regex port("--port ([1-9][0-9]*)");
  std::set<int> refusing;
  for (auto each = std::sregex_iterator(arguments.begin(), arguments.end(), port);
       each != std::sregex_iterator(); ++each) {
    const redis::Endpoint node{.host = "127.0.0.1", .port = std::stoi(each->str(1))};
    if (redis::Socket(node).call({"ROLE"}).text.starts_with("NOAUTH")) refusing.insert(node.port);
  }
  EXPECT_EQ(refusing.size(), 5U);
  kill(process, SIGINT);
  EXPECT_EQ(finish(process).status, 128 + SIGINT);
}

TEST_F(Topologies, OneThatDoesNotFormIsNoViolation) {
  const std::string server = wrapper(
      "case \"$*\" in *--sentinel*) echo 'no sentinels here'; exit 1; esac\n"
      "exec redis-server \"$@\"");
  const Ran ran = run(set_nx + live("sentinel"), {"--server", server});
  EXPECT_EQ(ran.status, 4);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("(sentinel 1) exited with status 1"), HasSubstr("no sentinels here")));
  EXPECT_THAT(processes_left(), IsEmpty());
}

TEST_F(Topologies, ATakenPortIsRetried) {
  const std::string server =
      wrapper("case \"$*\" in *--bind*) mkdir '" + (folder() / "refused").string() +
              "' && echo 'bind: Address already in use' && exit 1; esac\nexec redis-server \"$@\"");
  expect(0, stock + live("replica"), {"--server", server});
  EXPECT_TRUE(fs::exists(folder() / "refused"));
}

TEST_F(EveryServerTopology, ASentinelsFailoverLosesTheLock) {
  // The lock is hardly ever free, so holds on the two primaries must meet.
  const std::string busy = "clients = 6\nthink = '10ms'\nlock = { ttl = '500ms', hold = '380ms' }\n";
  const Ran ran = run(set_nx + live("sentinel", "4s", 1000) + busy + once("failover", "duration = '500ms'"));
  EXPECT_EQ(ran.status, 1) << ran.out << ran.err;
  EXPECT_THAT(ran.out, AllOf(HasSubstr("node 1: SET lock:0"), HasSubstr("node 2: SET lock:0")));
  EXPECT_EQ(check("progress")["result"], "held");
}

TEST_F(EveryServerTopology, ACleanFailoverLosesNothing) {
  for (const char* topology : {"replica", "sentinel", "cluster"}) {
    // Late enough that there are sales to lose.
    expect(0, stock + live(topology) + once("failover", "how = 'clean'", 30));
    EXPECT_EQ(nodes_answering("").size(), 2) << topology;
  }
}

TEST_F(EveryServerTopology, RecipesFollowASlotThatMoves) {
  expect(0, set_nx + live("cluster", "1s", 300) + roomy + once("reshard", "duration = '400ms'"));
  EXPECT_THAT(nodes_answering("ASK").size(), 1);
  EXPECT_THAT(nodes_answering("OK").size(), 2);
}

TEST_F(Topologies, RoundsAndFaultsFindKeysOnEveryNodeOfACluster) {
  expect(0, "workload = 'stock'\nrecipes = 'stock/watch'\nfaults = ['script-flush', 'reshard']\n" +
                live("cluster", "1s", 300) + "stock = { key = '{item:{n}}', keys = 6, initial = 3 }");
  EXPECT_THAT(nodes_answering("QUEUED"), ElementsAre(1, 2, 3));
}

TEST_F(Topologies, KeysInSeveralSlotsAreExplained) {
  const Ran ran =
      run("workload = 'lock'\nrecipes = 'joint/atomic'\nlock.key = 'lock:{n}'\n" + live("cluster"));
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("CROSSSLOT"), HasSubstr("hash tag")));
}

TEST_F(Topologies, AStillServerIsAFaultAndNeitherAStallNorADeath) {
  // A stall is recorded from an eighth of the TTL on, which only the fault comes near.
  for (const char* fault : {"server-pause", "busy-script"}) {
    expect(0, stock + live("single", "2s") +
                  "timeout = '500ms'\nthink = '100ms'\nstock = { ttl = '8s', quantities = [3] }\n" +
                  once(fault, "duration = '1300ms'"));
    EXPECT_THAT(all_of_kind<Stall>(history()), IsEmpty()) << fault;
    EXPECT_GT(first_run()["calls"]["info"], 0) << fault;
  }
  EXPECT_THAT(nodes_answering("BUSY"), ElementsAre(0));
}

TEST_F(Topologies, RedlockGoesOnWithAMinorityCutOff) {
  expect(0,
         redlock +
             "trials = 20\nfaults = [{ name = 'partition', nodes = [1, 2], chance = 1, duration = '1h' }]");
  const std::vector<Event> events = history();
  const auto recovery =
      std::ranges::find_if(events, [](const Event& event) { return event.as<PhaseChange>(); });
  std::set<int> voters;
  for (const Exchange& exchange : all_of_kind<Exchange>({events.begin(), recovery}))
    voters.insert(exchange.node);
  EXPECT_THAT(voters, ElementsAre(3, 4, 5));
  EXPECT_TRUE(
      std::ranges::any_of(all_of_kind<Complete>({events.begin(), recovery}), [](const Complete& done) {
        return done.call.op == lock::ops::acquire && done.outcome == Outcome::ok;
      }));
}

TEST_F(Topologies, RedlocksFailureReplays) {
  const std::string scenario = redlock + "trials = 40\ncalls = 4\nfaults = 'server-restart'";
  expect(1, scenario);
  const Ran ran = lockstep(
      {"replay", "lockstep-out/" + check("lease-exclusion")["witness"]["replay"].get<std::string>()});
  EXPECT_EQ(ran.status, 1) << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("comes back empty"));
}

TEST_F(Topologies, WhatCannotBeDoneIsRefusedWithAdvice) {
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"topology = 'sentinel'", "--mode live"},
      {"faults = 'server-pause'", "--mode live"},
      {"faults = 'failover'", R"(set topology = "replica" or "sentinel" or "cluster", and set mode)"},
      {"nodes = 3", "needs a topology"},
      {live("cluster") + "nodes = 3\nfaults = 'failover'", "from nodes = 6 on"},
      {"faults = [{ name = 'partition', nodes = 2 }]", "selects node 2"},
      {"faults = [{ name = 'delay', nodes = 1 }]", "takes no nodes"},
      {"faults = [{ name = 'server-restart', how = 'rbd' }]", "rdb"},
  };
  for (const auto& [keys, advice] : rows) {
    const Ran ran = run(set_nx + keys);
    EXPECT_EQ(ran.status, 2) << keys;
    EXPECT_THAT(ran.err, HasSubstr(advice));
  }
}

class ServerFaults : public WorldTest {
 protected:
  // If writes are lost, a counter that only grows goes back.
  void expect_after(const std::string& selector, bool loses_writes) {
    // With a duration, the writes of half a TTL are lost. A drawn share could be too short to hold a grant.
    const std::string fixed = live() ? ", duration = '1ms'" : "";
    const Ran ran =
        run("workload = 'lock'\nrecipes = 'lock/fenced'\nrequire = ['fence-order', 'progress']\n"
            "lock = { ttl = '300ms', hold = '1ms' }\nthink = '0s'\n" +
            sized(10, 1000, "1500ms") + "faults = [{ at = 'section', nth = 3, " + selector + fixed + " }]");
    EXPECT_EQ(ran.status, loses_writes ? 1 : 0) << ran.out << ran.err;
    EXPECT_EQ(check("progress")["result"], "held") << selector;
    EXPECT_EQ(check("fence-order")["result"], loses_writes ? "violated" : "held") << selector;
  }
};

TEST_P(ServerFaults, OnlyAWholeAofSurvivesARestart) {
  for (const std::string way : {"empty", "rdb", "aof", "aof-lost-tail"})
    expect_after("name = 'server-restart', how = '" + way + "'", way != "aof");
}

TEST_P(ServerFaults, WantOfMemoryRefusesWritesOrEvictsTheLock) {
  const std::string scenario = set_nx + sized(10, 800) +
                               "lock = { ttl = '400ms', hold = '200ms' }\nthink = '10ms'\n" +
                               "faults = [{ name = 'out-of-memory', at = 'section', chance = 1, how = ";
  Ran ran = run(scenario + "'errors', duration = '100ms' }]");
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_TRUE(std::ranges::any_of(all_of_kind<Exchange>(history()), [](const Exchange& exchange) {
    return exchange.reply.starts_with("OOM");
  }));
  ran = run(scenario + "'eviction' }]");
  EXPECT_EQ(check("lease-exclusion")["result"], "violated") << ran.out << ran.err;
}

INSTANTIATE_TEST_SUITE_P(, ServerFaults, worlds, world_name);

}  // namespace
}  // namespace lockstep::testing
