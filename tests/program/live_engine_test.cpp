// Event loops, and what a live run records.
#include <csignal>
#include <thread>

#include <sys/resource.h>

#include "history/file.hpp"
#include "program/scenario_fixture.hpp"
#include "support/eventually.hpp"
#include "workloads/table.hpp"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;

class LiveEngine : public ScenarioTest {
 protected:
  Ran run_on_three_loops(const std::string& scenario) {
    write(
        "test.toml",
        scenario + "mode = 'live'\nclients = 12\nduration = '1s'\nmin_iterations = 60\nmin_injections = 0\n");
    return lockstep({"run", "test.toml", "--jobs", "3"});
  }
};

TEST_F(LiveEngine, SeveralLoopsMakeOneCoherentHistory) {
  const std::string scenario = "workload = 'lock'\nrecipes = 'lock/pubsub'\nfaults = 'connection-kill'\n";
  const Ran ran = run_on_three_loops(scenario);
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  // The reader refuses events out of order, and completions without invocations.
  const std::vector<Event> events = history();
  EXPECT_FALSE(all_of_kind<Received>(events).empty());
  EXPECT_EQ(first_run()["commands"], all_of_kind<Exchange>(events).size());
}

TEST_F(LiveEngine, SeveralLoopsStillCatchABrokenLock) {
  EXPECT_EQ(run_on_three_loops("workload = 'lock'\nrecipes = 'lock/plain-set'\n").status, 1);
  EXPECT_EQ(check("lease-exclusion")["result"], "violated");
}

TEST_F(LiveEngine, AnErrorOnAFurtherLoopEndsTheRun) {
  write_lock("c:call('SETRANGE', 'big', 66 << 20, 'x') return c:call('GET', 'big')");
  const Ran ran = run_on_three_loops(mine);
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, HasSubstr("too large"));
}

// Or it would cover all that happens until the next event.
TEST_F(LiveEngine, AStallEndsWhenTheMachineGoesOn) {
  // The stop may come at any moment after the print, so every moment lies between two compared readings.
  write_lock(R"(
    if lock.token ~= "t1" then return true end
    local now = c:now()
    print("at work")
    repeat local before = now c:sleep(5) now = c:now() until now - before >= 100
    c:sleep(500)
    return true)");
  write("test.toml",
        mine + "mode = 'live'\nduration = '1ms'\nmin_iterations = 2\nclients = 1\nlock.ttl = '400ms'");
  const pid_t process = start({"run", "test.toml"});
  ASSERT_TRUE(eventually([&] { return read(".stderr").find("at work") != std::string::npos; }));
  // The length of the stop is what is under test.
  kill(process, SIGSTOP);
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  kill(process, SIGCONT);
  EXPECT_EQ(finish(process).status, 3);

  const std::vector<Event> events = history();
  const auto begun = std::ranges::find_if(events, [](const Event& event) { return event.as<Invoke>(); });
  const auto ended =
      std::find_if(begun, events.end(), [](const Event& event) { return event.as<Complete>(); });
  ASSERT_NE(ended, events.end());
  EXPECT_TRUE(std::any_of(begun, ended, [&](const Event& event) {
    return event.as<Stall>() != nullptr && event.time < ended->time;
  }));
}

TEST_F(LiveEngine, AFullDiskLeavesAHistoryThatReadsToItsEnd) {
  write("test.toml", set_nx + "mode = 'live'\nduration = '5m'\nthink = '0s'");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100'000, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const pid_t process = start({"run", "test.toml"});
  setrlimit(RLIMIT_FSIZE, &usual);
  const Ran ran = finish(process);
  EXPECT_EQ(ran.status, 4);
  EXPECT_THAT(ran.err, HasSubstr("cannot write"));

  HistoryReader reader(
      TextSource(std::filesystem::directory_iterator(folder() / "lockstep-out/histories")->path()),
      all_schemas());
  int lines = 0;
  while (reader.next()) ++lines;
  EXPECT_GT(lines, 1000);
}

TEST_F(LiveEngine, ATaskMaySpeakOfAHoldAfterTheNextHasBegun) {
  write_lock(
      "if not c:call('SET', lock.key, lock.token, 'NX', 'PX', lock.ttl_ms) then return false end\n"
      "c:spawn(function() c:sleep(3 * lock.ttl_ms) c:extended(lock, 7) end)\nreturn true");
  EXPECT_EQ(run(mine + "trials = 1\nthink = '1s'").status, 0);
  const std::vector<Event> events = history();
  std::map<std::int64_t, Time> starts;
  for (const Complete& done : all_of_kind<Complete>(events)) starts.emplace(done.call.subject, done.started);
  const std::vector<Renewed> renewals = all_of_kind<Renewed>(events);
  ASSERT_GT(renewals.size(), 1);
  for (const Renewed& renewed : renewals)
    EXPECT_EQ(renewed.until, starts.at(renewed.token) + std::chrono::milliseconds(7));
}

}  // namespace
}  // namespace lockstep::testing
