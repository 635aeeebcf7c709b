// Sound recipes that rely on the server's expiry, and what `ttl-expiry` can reach.
#include "program/host_fixture.hpp"

namespace lockstep::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;

class EveryServerTtl : public ScenarioTest {
 protected:
  static bool has_field_ttls() { return !Host().call({"HPTTL", "key", "FIELDS", "1", "field"}).is_error(); }

  // A lock that is one field of a hash, and counts on HLEN. `also` is more Lua for its script.
  void write_field_lock(const std::string& also = "") const {
    write("mine.lua", R"(return { workload = "lock",
      acquire = function(c, lock)
        return 1 == c:eval([[
          if redis.call('HLEN', KEYS[1]) > 0 then return 0 end
          redis.call('HSET', KEYS[1], ARGV[1], 1)
          redis.call('HPEXPIRE', KEYS[1], ARGV[2], 'FIELDS', 1, ARGV[1]) )" +
                          also + R"(
          return 1]], { lock.key }, { lock.token, lock.ttl_ms })
      end,
      release = function(c, lock) c:call("HDEL", lock.key, lock.token) end })");
  }

  [[nodiscard]] Words victims() const {
    Words found;
    for (const FaultStart& start : all_of_kind<FaultStart>(history())) found.push_back(start.detail);
    return found;
  }

  static inline const std::string early_expiry =
      mine + "faults = [{ name = 'ttl-expiry', chance = 1 }]\nclients = 4\nthink = '0s'\n";
  static inline const std::string live_lock =
      "mode = 'live'\nduration = '1ms'\nmin_iterations = 100\ntimeout = '20s'\nsettle = '1ms'\n"
      "[lock]\nttl = '1h'\nhold = '5ms'\n";
};

TEST_F(EveryServerTtl, ANotificationComesAtTheVirtualTimeOfExpiry) {
  write_lock(R"(
    c:call("CONFIG", "SET", "notify-keyspace-events", "Ex")
    local listener = c:connect()
    listener:call("SUBSCRIBE", "__keyevent@15__:expired")
    local deadline = c:eval([[
      redis.call('SELECT', 15)
      local now = redis.call('TIME')
      redis.call('SET', 'built:' .. now[1], 1, 'PX', 7000)
      return now[1] * 1000 + math.floor(now[2] / 1000) + 7000]], {}, {})
    local heard = listener:receive(20000)
    print("heard", heard ~= nil, "after", math.floor(c:now() - deadline), "ms")
    listener:close()
    return true)");
  const Ran ran = run(mine + "trials = 1\nclients = 1\ncalls = 1\nfaults = []\n");
  EXPECT_THAT(ran.err, HasSubstr("heard true after 1 ms")) << ran.out;
}

TEST_F(EveryServerTtl, WaitersThatSleepOnNotificationsPassAndRepeat) {
  write_lock(
      R"(
    local began, listener = c:now(), c:connect()
    listener:call("SUBSCRIBE", "__keyspace@0__:" .. lock.key)
    repeat
      local waited = c:now() - began
      if c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) then
        listener:close()
        return { lease_ms = waited + lock.ttl_ms }
      end
      local left = lock.wait_ms - (c:now() - began)
    until left <= 0 or not listener:receive(left)
    listener:close()
    return false)",
      "waits = true, setup = function(c) c:call('CONFIG', 'SET', 'notify-keyspace-events', 'Kx') end,"
      "release = function(c, lock) c:eval([[if redis.call('GET', KEYS[1]) == ARGV[1] then"
      " redis.call('DEL', KEYS[1]) redis.call('PUBLISH', '__keyspace@0__:' .. KEYS[1], 'released') end]],"
      " { lock.key }, { lock.token }) end");
  const std::string scenario = mine + "trials = 40\nseed = 1\nfaults = ['client-crash', 'ttl-expiry']\n" +
                               "require = ['prompt-grant']\n[lock]\nwait = '90s'\n";
  const Ran ran = run(scenario);
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  const auto digest = first_run()["digest"];
  EXPECT_EQ(run(scenario).status, 0);
  EXPECT_EQ(first_run()["digest"], digest);
}

TEST_F(EveryServerTtl, InRealTimeTooTheFaultIsPublishedAsAnExpiry) {
  Host host;
  host.call({"CONFIG", "SET", "notify-keyspace-events", "Kx"});
  write_lock(R"(
    if c:call("INCR", c.prefix .. "calls") > 1 then return true end
    local listener = c:connect()
    listener:call("SUBSCRIBE", "__keyspace@0__:" .. lock.key)
    c:call("SET", lock.key, lock.token, "PX", lock.ttl_ms)
    print("heard", listener:receive(20000).message)
    listener:close()
    return true)",
             "setup = function(c) pcall(c.call, c, 'CONFIG', 'SET', 'notify-keyspace-events', 'Kx') end");
  const std::string scenario = mine +
                               "faults = [{ name = 'ttl-expiry', at = 'reply', command = 'SET', nth = 1 }]\n"
                               "clients = 1\nmode = 'live'\nduration = '1ms'\nmin_iterations = 2\n"
                               "timeout = '20s'\n[lock]\nttl = '1h'\nhold = '1ms'\n";
  for (const Words& flags : {Words{}, Words{"--redis", host.url()}})
    EXPECT_THAT(run(scenario, flags).err, HasSubstr("heard expired"));
}

TEST_F(EveryServerTtl, ACrashedHoldersFieldStopsCounting) {
  if (!has_field_ttls()) GTEST_SKIP();
  write_field_lock();
  const Ran ran = run(mine + "trials = 20\nseed = 1\nfaults = ['client-crash']\n");
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

TEST_F(EveryServerTtl, TheFaultReachesFieldsBesideKeysAndReplays) {
  if (!has_field_ttls()) GTEST_SKIP();
  write_field_lock("redis.call('SET', 'other', 1, 'PX', ARGV[2])");
  const Ran ran = run(early_expiry + "trials = 5\nseed = 1\nrequire = ['lease-exclusion']\n");
  ASSERT_EQ(ran.status, 1) << ran.out << ran.err;
  EXPECT_THAT(victims(), AllOf(Contains("other"), Contains(HasSubstr("field t"))));
  const std::string replay = check("lease-exclusion")["witness"]["replay"];
  EXPECT_EQ(lockstep({"replay", "lockstep-out/" + replay}).status, 1);
}

TEST_F(EveryServerTtl, TheFaultReachesOtherDatabases) {
  write_lock(R"(
    local take = [[redis.call('SELECT', 15) return redis.call('SET', KEYS[1], 1, 'NX', 'PX', ARGV[1])]]
    return c:eval(take, { lock.key }, { lock.ttl_ms }))");
  for (const std::string& size : {std::string("trials = 5\n"), live_lock}) {
    const Ran ran = run(early_expiry + size);
    EXPECT_EQ(check("lease-exclusion")["result"], "violated") << ran.out << ran.err;
    EXPECT_THAT(victims(), Each(HasSubstr("in database 15")));
  }
}

TEST_F(EveryServerTtl, OnAnExternalServerTheFaultTakesOnlyTheRunsFields) {
  if (!has_field_ttls()) GTEST_SKIP();
  Host host;
  host.call({"HSET", "theirs", "field", "1"});
  host.call({"HEXPIRE", "theirs", "86400", "FIELDS", "1", "field"});
  write_field_lock();
  const Ran ran = run(early_expiry + live_lock, {"--redis", host.url()});
  EXPECT_EQ(check("lease-exclusion")["result"], "violated") << ran.out << ran.err;
  EXPECT_THAT(victims(), Each(HasSubstr("field t")));
  EXPECT_EQ(host.call({"HEXISTS", "theirs", "field"}).integer, 1);
  EXPECT_EQ(host.call({"DBSIZE"}).integer, 1);
}

}  // namespace
}  // namespace lockstep::testing
