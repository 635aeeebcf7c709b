// What a recipe sees, and what its answers mean. A failed `assert` in the Lua is exit 2.
#include "program/scenario_fixture.hpp"

namespace lockstep::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Api : public WorldTest {
 protected:
  // Runs the Lua once, in a trial's first acquire.
  void expect_runs(const std::string& lua, const std::string& more = "",
                   const std::string& required = "['lease-exclusion', 'no-unexplained-error']") {
    write_lock("if lock.token ~= 't1' then return false end\n" + lua + "\nprint('reached', 'the end')");
    // No lock is granted. Whether those refusals count would depend on stalls of the machine.
    const Ran ran = run("require = " + required + "\n" + alone() + more);
    EXPECT_THAT(ran.err, HasSubstr("reached the end"));
    EXPECT_EQ(ran.status, 3) << ran.out << ran.err;
  }

  static std::string alone() {
    return mine + sized(1, 3) + "clients = 1\ncalls = 1\nthink = '1ms'\ntimeout = '1m'\nsettle = '1ms'\n";
  }
};

INSTANTIATE_TEST_SUITE_P(Worlds, Api, worlds, world_name);

TEST_P(Api, RepliesLookAsInServerScripts) {
  expect_runs(R"lua(
    assert(c:call("SET", "k", 6 / 2) == "OK" and c:call("GET", "k") == "3")
    assert(math.type(c:call("INCR", "k")) == "integer")
    assert(c:call("ECHO", 0.25) == "0.25" and c:call("ECHO", "a\0\r\n\255") == "a\0\r\n\255")
    assert(c:call("GET", "absent") == false and #c:call("LRANGE", "absent", 0, -1) == 0)
    local values = c:call("MGET", "absent", "k")
    assert(values[1] == false and values[2] == "4")
    assert(c:call("MULTI") == "OK" and c:call("LPOP", "k") == "QUEUED")
    assert(c:call("EXEC")[1].err:find("^WRONGTYPE"))
    local ok, problem = pcall(c.call, c, "LPOP", "k")
    assert(not ok and problem.kind == "server" and problem.message:find("^WRONGTYPE"))
    assert(tostring(problem) == problem.message and "" .. problem == problem.message))lua");
}

TEST_P(Api, EvalSendsTheTextOnlyWhenTheServerLacksIt) {
  write("echo.lua", "return { KEYS[1], ARGV[1], ARGV[2] }");
  expect_runs(R"lua(
    for _ = 1, 2 do assert(table.concat(c:eval(script("echo.lua"), { "k" }, { "a", 2.0 })) == "ka2") end)lua");
  Words sent;
  for (const Exchange& exchange : all_of_kind<Exchange>(history())) sent.push_back(exchange.words.front());
  EXPECT_THAT(sent, ElementsAre("EVALSHA", "EVAL", "EVALSHA"));
}

TEST_P(Api, TheClientKnowsItsSettings) {
  expect_runs(R"lua(
    assert(c.id == 1 and c.prefix == "shop:" and #c.nodes == 1)
    assert(c.options.shards == 4 and c.options.fast == true and c.options.deep.list[2] == "b")
    assert(c.options.absent == nil)
    assert(lock.key == "shop:0" and lock.keys[1] == lock.key and #lock.keys == 1)
    assert(lock.ttl_ms == 70 and lock.wait_ms == 20 and lock.permits == 2))lua",
              R"(prefix = "shop:"
                 lock = { key = "{prefix}{n}", ttl = "70ms", wait = "20ms", permits = 2 }
                 options = { shards = 4, fast = true, deep = { list = ["a", "b"] } })");
}

TEST_P(Api, TheClientAndTheServerShareAClock) {
  expect_runs(R"lua(
    local before = c:now()
    c:call("SET", "k", 1, "PX", 20)
    c:sleep(25)
    assert(not c:call("GET", "k"))
    local time = c:call("TIME")
    local server = time[1] * 1000 + time[2] // 1000
    assert(before + 24 <= server and server <= c:now() + 1))lua");
}

TEST_P(Api, KeysComeInOrder) {
  expect_runs(R"lua(
    local seen, mixed = {}, { z = 1, a = 1, m = 1, 1, 1, [10] = 1 }
    for key in pairs(mixed) do seen[#seen + 1] = key end
    for key in next, mixed do seen[#seen + 1] = key end
    assert(table.concat(seen, " ") == "1 2 10 a m z 1 2 10 a m z"))lua");
}

TEST_P(Api, ATaskHasItsOwnConnectionAndCanBeCancelled) {
  expect_runs(R"lua(
    c:spawn(function() c:call("RPUSH", "list", "from the task") end)
    assert(c:call("BLPOP", "list", 0)[2] == "from the task")
    assert(c:call("BLPOP", "list", 0.01) == false)
    local ticks = 0
    local ticker = c:spawn(function() while true do ticks = ticks + 1 c:sleep(1) end end)
    while ticks < 3 do c:sleep(1) end
    ticker:cancel()
    ticker:cancel()
    local last = ticks
    c:sleep(10)
    assert(ticks == last))lua");
}

TEST_P(Api, ATasksErrorEndsItAndIsRecorded) {
  expect_runs(R"lua(
    c:spawn(function() error({ message = "my task failed" }) end)
    c:sleep(5))lua",
              "", "'lease-exclusion'");
  // In real time a stall may explain it.
  if (!live()) {
    EXPECT_EQ(check("no-unexplained-error")["result"], "violated");
  }
  EXPECT_THAT(all_of_kind<TaskFailed>(history()),
              ElementsAre(::testing::Field(&TaskFailed::detail, "my task failed")));
}

TEST_P(Api, AFurtherConnectionReceivesMessages) {
  expect_runs(R"lua(
    local listener = c:connect(c.nodes[1])
    assert(listener:eval("return 7") == 7)
    listener:call("SUBSCRIBE", "one", "two")
    listener:call("PSUBSCRIBE", "th*")
    assert(listener:receive(5) == false)
    for _, channel in ipairs({ "two", "one", "three" }) do c:call("PUBLISH", channel, channel:upper()) end
    for _, channel in ipairs({ "two", "one", "three" }) do
      local got = listener:receive(60000)
      assert(got.channel == channel and got.message == channel:upper())
    end
    listener:close()
    while c:call("PUBLISH", "one", "") > 0 do c:sleep(1) end
    assert(select(2, pcall(listener.receive, listener, 1)).kind == "connection"))lua");
}

TEST_P(Api, AnUncaughtErrorLeavesNoHalfBuiltTransaction) {
  write_lock(R"(
    if lock.token == "t1" then c:call("MULTI") error({}) end
    print(c:call("PING"))
    return true)");
  const Ran ran = run(alone());
  EXPECT_THAT(ran.err, HasSubstr("PONG"));
  EXPECT_THAT(ran.err, ::testing::Not(HasSubstr("QUEUED")));
}

using Answers = ScenarioTest;

TEST_F(Answers, DecideTheOutcome) {
  write_lock(R"(
    local answers = {
      t1 = function() return true end,
      t2 = function() return "OK" end,
      t3 = function() return { fence = 7, lease_ms = 1500 } end,
      t4 = function() return false end,
      t5 = function() end,
      t6 = function() return false, "too busy" end,
      t7 = function() c:call("NOSUCHCOMMAND") end,
      t8 = function() error({ message = "mine" }) end,
    }
    return (answers[lock.token] or answers.t1)())");
  EXPECT_EQ(run(mine + "trials = 30\nclients = 1\ncalls = 8", {"--history", "all"}).status, 1);
  std::map<std::int64_t, std::string> seen;
  for (const Complete& done : all_of_kind<Complete>(history())) {
    if (done.call.op != lock::ops::acquire || done.call.subject > 8) continue;
    seen[done.call.subject] = std::string(name_of(done.outcome)) + " " + std::string(name_of(done.cause));
    EXPECT_EQ(done.fence == 7 && done.lease == 1500ms, done.call.subject == 3);
  }
  EXPECT_EQ(nlohmann::json(seen).dump(),
            R"([[1,"ok none"],[2,"ok none"],[3,"ok none"],[4,"fail none"],[5,"fail none"],)"
            R"([6,"fail gave-up"],[7,"info server"],[8,"info raised"]])");
  EXPECT_GT(first_run()["fail_reasons"]["too busy"], 0);
}

TEST_F(Answers, EachClientHasItsOwnInstanceAndEachHoldItsOwnTable) {
  write("mine.lua", R"(
    local owner
    return {
      workload = "lock",
      setup = function(c)
        assert(owner == nil and global == nil)
        owner, global = c.id, c.id
      end,
      acquire = function(c, lock)
        assert(owner == c.id and global == c.id and lock.note == nil)
        lock.note = lock.token
        return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms)
      end,
      release = function(c, lock)
        assert(lock.note == lock.token)
        c:call("DEL", lock.key)
      end,
    })");
  const Ran ran = run(mine + "trials = 5");
  EXPECT_EQ(ran.status, 0) << ran.err;
}

TEST_F(Answers, ARenewalThatIsReportedMustBeTrue) {
  // Its release frees nothing, which is not the point here.
  const std::string overstaying =
      mine + "require = 'lease-exclusion'\ntrials = 10\nlock = { ttl = '10s', hold = '15s' }";
  const auto acquire = [](const std::string& then) {
    return "if not c:call('SET', lock.key, lock.token, 'NX', 'PX', lock.ttl_ms) then return false end\n" +
           then + " return true";
  };
  const std::string no_release = "release = function() end";
  write_lock(acquire(""), no_release);
  EXPECT_EQ(run(overstaying).status, 0);
  EXPECT_EQ(check("mutual-exclusion")["result"], "violated");

  write_lock(acquire("c:spawn(function() c:sleep(5000) c:extended(lock, 20000) end)"), no_release);
  EXPECT_EQ(run(overstaying).status, 1);
  EXPECT_EQ(check("lease-exclusion")["result"], "violated");

  write_lock(acquire("c:spawn(function() c:sleep(5000) c:lost(lock) end)"), no_release);
  EXPECT_EQ(run(overstaying).status, 0);
  EXPECT_EQ(check("mutual-exclusion")["result"], "held");
}

TEST_F(Answers, AnExtendThatSaysYesMustHaveExtended) {
  const std::string take = "return c:call('SET', lock.key, lock.token, 'NX', 'PX', lock.ttl_ms)";
  write_lock(take, "extend = function(c, lock) return c:call('PEXPIRE', lock.key, lock.ttl_ms) == 1 end");
  EXPECT_EQ(run(mine + "trials = 60").status, 0);
  EXPECT_TRUE(first_run()["latency_ms"].contains("extend"));
  write_lock(take, "extend = function() return true end");
  EXPECT_EQ(run(mine + "trials = 60").status, 1);
  write_lock(take, "extend = function() return false end");
  EXPECT_EQ(run(mine + "trials = 60", {"--history", "all"}).status, 1);
  EXPECT_EQ(check("no-lost-hold")["fails"], true);
  EXPECT_EQ(check("lease-exclusion")["result"], "held");
  EXPECT_FALSE(all_of_kind<Lost>(history()).empty());
}

}  // namespace
}  // namespace lockstep::testing
