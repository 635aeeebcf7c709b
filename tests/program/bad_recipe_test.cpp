// A mistake in a recipe is named; a recipe that runs away or blocks is stopped.
#include "program/scenario_fixture.hpp"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;

class BadRecipe : public ScenarioTest {
 protected:
  void expect_refused(const Words& phrases, const std::string& scenario = mine) {
    const Ran ran = run("trials = 2\n" + scenario);
    EXPECT_EQ(ran.status, 2) << read("mine.lua") << "\n" << ran.out << ran.err;
    for (const std::string& phrase : phrases) EXPECT_THAT(ran.err, HasSubstr(phrase));
  }

  void expect_mistake(const std::string& acquire, const std::string& phrase) {
    write_lock(acquire);
    expect_refused({"mine.lua:2: ", phrase});
  }
};

TEST_F(BadRecipe, ASyntaxErrorIsFoundBeforeAServerIsNeeded) {
  write_lock("if lock.key return true end");
  const Ran ran = run(mine, {"--server", "./no-such-server"});
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, HasSubstr("mine.lua:2: 'then' expected"));
}

TEST_F(BadRecipe, AMisspeltNameGetsTheNearestOne) {
  expect_mistake("c:cal('PING')", R"(did you mean "call"?)");
  expect_mistake("c:call('GET', lock.tokn)", R"(did you mean "token"?)");
  expect_mistake("return tonumbr('1')", R"(did you mean "tonumber"?)");
  expect_mistake("return string.formt('')", R"(did you mean "format"?)");
  expect_mistake("return math.flor(1)", R"(did you mean "floor"?)");
  expect_mistake("return math.randm(1)", R"(did you mean "random"?)");
  expect_mistake("c:connect():recieve(1)", R"(did you mean "receive"?)");
  expect_mistake("c:spawn(function() c:slep(1) end) c:sleep(10)", R"(did you mean "sleep"?)");
}

TEST_F(BadRecipe, AMisuseOfTheClientIsExplained) {
  expect_mistake("c.call('PING')", "with a colon");
  expect_mistake("c:call()", "needs a command");
  expect_mistake("c:call('SET', 'k', {})", "argument 3 is a table");
  expect_mistake("c:eval('return 1', 1, 'k')", "braces");
  expect_mistake("c:eval('return 1', {}, { 1, nil, 3 })", "argument 2 is nil");
  expect_mistake("c:eval('if then')", "cannot compile");
  expect_mistake("c:sleep('soon')", "milliseconds");
  expect_mistake("c:spawn()", "needs a function");
  expect_mistake("c:lost({})", "the table that `acquire` was given");
  expect_mistake("c:call('MONITOR')", "exactly one reply");
  expect_mistake("script('absent.lua')", "no script file");
  expect_mistake("error('my own words')", "my own words");
}

TEST_F(BadRecipe, ThereIsNoOsIoOrBinaryChunk) {
  expect_mistake("os.time()", "c:now()");
  expect_mistake("io.write('')", "no `io`");
  expect_mistake("require('os')", "stands alone");
  expect_mistake("load('return os.time()')()", "no `os`");
  expect_mistake("assert(load('\\27Lua', 'chunk', 'b'))", "binary chunk");
  expect_mistake("string.dump(print)", "dump");
  write("mine.lua", "\x1bLuaT");
  expect_refused({"mine.lua", "binary chunk"});
}

TEST_F(BadRecipe, AnEndlessLoopIsStopped) {
  expect_mistake("while true do end", "endless loop");
  expect_mistake("while true do c:now() end", "endless loop");
  expect_mistake("local function f() return 1 + f() end f()", "stack overflow");
}

TEST_F(BadRecipe, AnEndlessLoopCannotBeCaught) {
  expect_mistake("while true do pcall(function() while true do end end) end", "endless loop");
  expect_mistake("local function spin() while true do end end while true do xpcall(spin, spin) end",
                 "endless loop");
}

TEST_F(BadRecipe, AnEndlessLoopIsStoppedOutsideACall) {
  expect_mistake("c:spawn(function() while true do end end) c:sleep(10)", "endless loop");
  write_lock("", "setup = function() while true do end end");
  expect_refused({"mine.lua:4: ", "endless loop"});
  write("mine.lua", "\nwhile true do end");
  expect_refused({"mine.lua:2: ", "endless loop"});
}

TEST_F(BadRecipe, RunawayUseOfMemoryTasksOrConnectionsIsStopped) {
  write_lock("local s = 'x' while true do pcall(function() s = s .. s end) end");
  expect_refused({"mine.lua", "MiB of memory"});
  expect_mistake("while true do c:spawn(function() end) end", "at most 1000 tasks");
  expect_mistake("while true do c:connect() end", "at most 256 connections");
}

TEST_F(BadRecipe, AWrongShapeComesWithItsFix) {
  write("mine.lua", "return { workload = 'lock', acquire = function() end }");
  expect_refused({"mine.lua:1: ", "add `release = function(c, lock) ... end`"});
  write("mine.lua", "return { workload = 'lock', acquire = function() end,\nrelase = function() end }");
  expect_refused({"mine.lua:2: ", R"(did you mean "release"?)"});
  write("mine.lua", "local recipe = {}");
  expect_refused({"mine.lua", "must end with `return"});
  write_lock("return c:call('SETNX', lock.key, lock.token)");
  expect_refused({"mine.lua:1: ", "== 1"});
  expect_refused({"mine.lua", "lock", "stock"}, "workload = 'stock'\nrecipes = './mine.lua'");
  write_lock("return { fence = 1.5 }");
  expect_refused({"mine.lua:1: ", "not a whole number"});
}

using Runaway = WorldTest;
INSTANTIATE_TEST_SUITE_P(Worlds, Runaway, worlds, world_name);

// The first four calls block, each in its own way.
TEST_P(Runaway, ARecipeThatBlocksForEverBreaksProgress) {
  write_lock(R"(
    if lock.token == "t1" then
      c:call("BLPOP", "nothing", 0)
    elseif lock.token == "t2" then
      local listener = c:connect()
      listener:call("SUBSCRIBE", "silence")
      listener:receive(math.huge)
    elseif lock.token == "t3" then
      while true do c:sleep(lock.ttl_ms) end
    elseif lock.token == "t4" then
      while true do pcall(c.call, c, "GET", lock.key) end
    end
    return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms))");
  const Ran ran = run(mine + sized(1, 50) + "clients = 5\nthink = '1ms'");
  ASSERT_EQ(ran.status, 1) << ran.out << ran.err;
  EXPECT_THAT(check("progress")["witness"]["summary"].dump(), HasSubstr("never ended"));
  EXPECT_EQ(first_run()["info_causes"]["stuck"], 4);
}

TEST_P(Runaway, AnEndlessServerScriptIsNamed) {
  write_lock("c:eval('while true do end')");
  const Ran ran = run(mine + sized(1, 1));
  EXPECT_EQ(ran.status, 2) << ran.out << ran.err;
  EXPECT_THAT(ran.err, HasSubstr("mine.lua: a server script was still running"));
}

TEST_F(BadRecipe, BlockingEverywhereEndsTheSearchEarly) {
  for (const char* blocks : {"c:call('BLPOP', 'nothing', 0)", "c:sleep(math.huge)"}) {
    write_lock(blocks);
    EXPECT_EQ(run(mine + "trials = 1000000").status, 1) << blocks;
    EXPECT_EQ(check("progress")["result"], "violated");
    EXPECT_EQ(first_run()["trials"], 10);
  }
}

TEST_F(BadRecipe, ASetupThatBlocksBreaksProgress) {
  write_lock("return true", "setup = function(c) c:call('BLPOP', 'nothing', 0) end");
  EXPECT_EQ(run(mine + "trials = 2").status, 1);
  EXPECT_THAT(check("progress")["witness"]["summary"].dump(), HasSubstr("setup never ended"));
}

TEST_F(BadRecipe, ASpinLoopSlowsWithTheTtlAndDoesNotTimeOut) {
  write_lock("while true do c:call('GET', lock.key) end");
  EXPECT_EQ(run(mine + "trials = 1\nclients = 1\ncalls = 1\nlock.ttl = '24h'").status, 1);
  EXPECT_EQ(first_run()["info_causes"], nlohmann::json({{"stuck", 2}}));
}

}  // namespace
}  // namespace lockstep::testing
