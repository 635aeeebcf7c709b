// Each fault's effect, as the recipe sees it, and where selectors have it injected.
#include <set>

#include "program/scenario_fixture.hpp"

namespace lockstep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Faults : public WorldTest {
 protected:
  // Runs the Lua in a trial's first acquire, and returns what it printed. The second prints the key "k".
  std::string under(const std::string& fault, const std::string& lua) {
    write_lock(R"(
      if lock.token == "t2" then print("client " .. c.id .. " finds " .. tostring(c:call("GET", "k"))) end
      if lock.token ~= "t1" then return c:sleep(20) end
      local started = c:now()
      local function try(...)
        local ok, answer = pcall(c.call, c, ...)
        return tostring(ok and answer or not ok and answer.kind)
      end
      )" + lua);
    const Ran ran = run(mine + sized(1, 3) + "clients = 1\ncalls = 2\nthink = '0s'\nsettle = '1ms'\n" +
                        "require = 'progress'\ntimeout = '5s'\nfaults = [{ " + fault + " }]");
    EXPECT_EQ(ran.status, 3) << ran.out << ran.err;
    return ran.err;
  }

  static inline const std::string ticking = R"(
    local ticked = false
    c:spawn(function() ticked = true end)
    c:call("INCR", "k")
    print("waited", c:now() - started >= 50, "ticked", ticked))";
};

INSTANTIATE_TEST_SUITE_P(Worlds, Faults, worlds, world_name);

TEST_P(Faults, APauseFreezesBackgroundTasksToo) {
  const std::string printed = under("name = 'gc-pause', command = 'INCR', nth = 1, duration = '50ms'", R"(
    local woke
    c:spawn(function() woke = c:now() end)
    c:call("INCR", "k")
    while not woke do c:sleep(1) end
    print("frozen", woke - started >= 50))");
  EXPECT_THAT(printed, HasSubstr("frozen true"));
}

TEST_P(Faults, ADelayHoldsOneCommandWhileTasksGoOn) {
  EXPECT_THAT(under("name = 'delay', command = 'INCR', nth = 1, duration = '50ms'", ticking),
              HasSubstr("waited true ticked true"));
}

TEST_P(Faults, APartitionHoldsCommandsWhileTasksGoOn) {
  EXPECT_THAT(under("name = 'partition', command = 'INCR', nth = 1, duration = '50ms'", ticking),
              HasSubstr("waited true ticked true"));
}

TEST_P(Faults, AKilledConnectionLosesTheRequest) {
  EXPECT_THAT(
      under("name = 'connection-kill', at = 'request', nth = 1", "print(try('INCR', 'k'), try('INCR', 'k'))"),
      HasSubstr("connection 1"));
}

TEST_P(Faults, AKilledConnectionLosesTheReply) {
  EXPECT_THAT(
      under("name = 'connection-kill', at = 'reply', nth = 1", "print(try('INCR', 'k'), try('INCR', 'k'))"),
      HasSubstr("connection 2"));
}

TEST_P(Faults, AFlushEmptiesTheScriptCache) {
  EXPECT_THAT(under("name = 'script-flush', command = 'EVAL', nth = 2", R"(
    local sha = c:call("SCRIPT", "LOAD", "return 7")
    print(try("EVALSHA", sha, 0), try("EVALSHA", sha, 0)))"),
              HasSubstr("7 server"));
}

TEST_P(Faults, AnExpiryTakesOnlyAMatchingKeyWithATtl) {
  EXPECT_THAT(under("name = 'ttl-expiry', key = 'a*', command = 'PING', nth = 1", R"(
    c:call("SET", "a-lasting", 1)
    c:call("SET", "a-mortal", 2, "EX", 1000)
    c:call("SET", "b-mortal", 3, "EX", 1000)
    c:call("PING")
    print(try("GET", "a-lasting"), try("GET", "a-mortal"), try("GET", "b-mortal")))"),
              HasSubstr("1 false 3"));
}

TEST_P(Faults, ACrashCannotBeCaughtAndBringsANewClient) {
  const std::string printed = under("name = 'client-crash', at = 'reply', nth = 1", R"(
    c:spawn(function() c:sleep(30000) print("survived") end)
    print("survived", try("INCR", "k")))");
  EXPECT_THAT(printed, HasSubstr("client 2 finds 1"));
  EXPECT_THAT(printed, Not(HasSubstr("survived")));
  EXPECT_THAT(printed, Not(HasSubstr("client 1")));
}

TEST_P(Faults, ACancelCannotBeCaughtAndSparesTheClient) {
  const std::string printed = under("name = 'cancel', at = 'request', nth = 1", R"(
    c:spawn(function() print("survived") end)
    print("survived", try("INCR", "k")))");
  EXPECT_THAT(printed, HasSubstr("client 1 finds false"));
  EXPECT_THAT(printed, Not(HasSubstr("survived")));
}

TEST_P(Faults, ASkewMovesTheClientsClock) {
  EXPECT_THAT(under("name = 'clock-skew', client = 1, duration = '-2h'",
                    "print('hours behind', math.floor((c:call('TIME')[1] - started // 1000) / 3600 + 0.5))"),
              HasSubstr("hours behind 2"));
}

// These depend on exact times, or on nothing that differs between the worlds.
using TimedFaults = Faults;
INSTANTIATE_TEST_SUITE_P(Worlds, TimedFaults, ::testing::Values("sim"), world_name);

TEST_P(TimedFaults, ADelayedRequestRunsAfterItsTimeout) {
  EXPECT_THAT(under("name = 'delay', command = 'INCR', nth = 1, duration = '8s'",
                    "print(try('INCR', 'k'), try('GET', 'k'), c:sleep(4000), try('GET', 'k'))"),
              HasSubstr("timeout false nil 1"));
}

TEST_P(TimedFaults, APartitionSwallowsARequestThatTimedOut) {
  EXPECT_THAT(under("name = 'partition', command = 'INCR', nth = 1, duration = '8s'",
                    "print(try('INCR', 'k'), c:sleep(4000), try('GET', 'k'))"),
              HasSubstr("timeout nil false"));
}

using Selectors = ScenarioTest;

TEST_F(Selectors, OverstayOutlastsATtlButNotAWatchdog) {
  const std::string overstay = "workload = 'lock'\nfaults = 'overstay'\nrequire = 'mutual-exclusion'\n";
  EXPECT_EQ(run(overstay + "trials = 40\nrecipes = 'lock/set-nx'").status, 1);
  EXPECT_EQ(run(overstay + "trials = 40\nrecipes = 'lock/watchdog'").status, 0);
}

TEST_F(Selectors, PickTheCommandKeyClientAndMatch) {
  write_lock(R"(
    if c.done then return end
    c.done = true
    for _, command in ipairs({ "INCR", "DECR" }) do
      for _, key in ipairs({ "a:1", "b:1", "b:2" }) do
        if not pcall(c.call, c, command, key) then print("<" .. c.id, command, key .. ">") end
      end
    end)");
  const auto faulted = [&](const std::string& selector) {
    const Ran ran =
        run(mine + "trials = 1\nclients = 2\nfaults = [{ name = 'connection-kill', " + selector + " }]");
    // A witness is replayed, which prints the same again.
    std::set<std::string> places;
    for (auto at = ran.err.find('<'); at != std::string::npos; at = ran.err.find('<', at + 1))
      places.insert(ran.err.substr(at + 1, ran.err.find('>', at) - at - 1));
    return places;
  };
  EXPECT_THAT(faulted("client = 2, at = 'request', nth = 3"), ElementsAre("2 INCR b:2"));
  EXPECT_THAT(faulted("client = 1, command = 'decr', nth = 1"), ElementsAre("1 DECR a:1"));
  EXPECT_THAT(faulted("client = 1, key = 'b:*', nth = 3"), ElementsAre("1 DECR b:1"));
  EXPECT_THAT(faulted("client = 2, key = 'a:?', at = 'reply', chance = 1.0"),
              ElementsAre("2 DECR a:1", "2 INCR a:1"));
}

}  // namespace
}  // namespace lockstep::testing
