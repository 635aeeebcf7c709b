// What keeps the code under test from other people's data on an external server. These run on every version.
#include <csignal>

#include "base/text.hpp"
#include "program/host_fixture.hpp"

namespace lockstep::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string take_lock = "return c:call('SET', lock.key, lock.token, 'NX', 'PX', lock.ttl_ms)";
const std::string without_acl = "--rename-command ACL '' --rename-command COMMAND ''";

// A server that holds a shop's data.
class EveryServerConfinement : public ExternalServerTest {
 protected:
  EveryServerConfinement() { host.call({"SET", "shop:sold", "1000"}); }

  // Runs a sound lock that does this first.
  Ran run_lock(const std::string& first, const std::string& url, const Words& flags = {}) {
    write_lock(first + "\n" + take_lock,
               "release = function(c, lock) c:eval([[if redis.call('GET', KEYS[1]) == ARGV[1] then "
               "redis.call('DEL', KEYS[1]) end]], { lock.key }, { lock.token }) end,");
    return run_against(
        url,
        mine + "duration = '1ms'\nmin_iterations = 30\ntimeout = '20s'\nthink = '1ms'\nclients = 3\n" +
            "[lock]\nttl = '5s'\nhold = '1ms'\n",
        flags);
  }

  std::string login_with(const Words& rules) {
    redis::Command command = {"ACL", "SETUSER", "bob", "reset", "on", ">s3cret", "resetchannels"};
    command.insert(command.end(), rules.begin(), rules.end());
    EXPECT_EQ(host.call(command).text, "OK");
    return "redis://bob:s3cret@" + host.address();
  }

  void expect_untouched() {
    EXPECT_EQ(host.call({"GET", "shop:sold"}).text, "1000");
    EXPECT_THAT(host.call({"INFO", "keyspace"}).text, ::testing::MatchesRegex("[^:]*db0:keys=1,[^:]*"));
    EXPECT_THAT(host.temporary_users(), ::testing::IsEmpty());
  }

  [[nodiscard]] bool is_at_least(int major) const { return host.server().info().version[0] >= major; }

  static std::string in_script(const std::string& lua) { return "c:eval([[" + lua + "]], { lock.key })"; }

  Host host;
};

TEST_F(EveryServerConfinement, StopsWhatAScriptComputesAndNamesIt) {
  const std::vector<std::pair<std::string, std::string>> attempts = {
      {in_script("redis.call('INCR', 'shop:' .. 'sold')"), "the key \"shop:sold\""},
      {in_script("return redis.call('GET', 'shop:sold')"), "the key \"shop:sold\""},
      {in_script("local api = rawget(_G, 'server') or redis api.call('FLUSH' .. 'DB')"),
       "the command \"flushdb\""},
      {in_script("redis.call('PUBLISH', 'orders', 1)"), "the channel \"orders\""},
      {in_script("redis.call('SELECT', 1) redis.call('SET', KEYS[1], 1)"), "the command \"select\""},
      {in_script("redis.call('SET', KEYS[1], 1) redis.call('COPY', KEYS[1], KEYS[1], 'DB', 1)"), "\"copy\""},
      {"c:call('SCAN', 0, 'MATCH', c.prefix .. '*') " + in_script("return redis.call('SCAN', 0)"),
       "the command \"scan\""},
      {"c:call('MULTI') c:call('EVAL', [[redis.call('INCR', 'shop:sold')]], 0) c:call('EXEC')",
       "the key \"shop:sold\""},
      {in_script("return redis.call('RANDOMKEY')"), "the command \"randomkey\""},
      {"c:call('DEL', lock.key, 'shop:sold')", "the key \"shop:sold\""},
      {"c:call('RPUSH', c.prefix, 'sold') error(c:call('SORT', c.prefix, 'BY', 'no', 'GET', 'shop:*')[1])",
       "SORT|sort"},
      {"c:call('RESET') c:call('DEL', 'shop:sold')", "the key \"shop:sold\""},
      {"c:call('AUTH', 'default', 'any') c:call('DEL', 'shop:sold')", "this AUTH"},
      {"c:spawn(function() c:call('DEL', 'shop:sold') end) c:sleep(9000)", "the key \"shop:sold\""},
  };
  for (const auto& [attempt, words] : attempts) {
    const Ran ran = run_lock(attempt, host.url());
    EXPECT_EQ(ran.status, 2) << attempt << ran.out << ran.err;
    EXPECT_THAT(ran.err, AllOf(HasSubstr("mine.lua"), ::testing::ContainsRegex(words)));
    expect_untouched();
  }
}

TEST_F(EveryServerConfinement, GoesOnWhereTheErrorIsCaughtAndSaysSo) {
  const Ran ran = run_lock(
      "assert(not pcall(c.call, c, 'CONFIG', 'GET', 'maxmemory'))\n"
      "assert(not pcall(c.call, c, 'NEWERTHANANY', lock.key))\n" +
          in_script("redis.pcall('INCR', 'shop:sold')"),
      host.url());
  ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_EQ(first_run()["calls"]["info"], 0);
  EXPECT_THAT(first_run()["notes"].dump(), AllOf(HasSubstr("CONFIG"), HasSubstr("shop:sold")));
  expect_untouched();
}

TEST_F(EveryServerConfinement, LeavesTheRunItsOwnKeysAndChannels) {
  const Ran ran = run_lock(
      "c:call('SELECT', 3) c:call('SET', '{' .. lock.key .. '}:wrapped', 1)\n"
      "c:call('MULTI') c:call('SCAN', 0, 'MATCH', '{' .. c.prefix .. '*', 'COUNT', 999)\n"
      "assert(c:call('EXEC')[1][2][1] == '{' .. lock.key .. '}:wrapped')\n"
      "assert(select(2, pcall(c.call, c, 'SCAN', 'x', 'MATCH', c.prefix)).message:find('invalid cursor'))\n"
      "local line = c:connect() line:call('PSUBSCRIBE', c.prefix .. 'news:*') c:call('PUBLISH', c.prefix .. "
      "'news:1', 7)\n"
      "assert(line:receive(20000).message == '7') line:close()\n"
      "local ok, e = pcall(c.call, c, 'MSETEX', 1, c.prefix .. 'joint', 1, 'PX', 100)\n"
      "assert(ok or e.message:find('unknown command'))\n"
      "ok, e = pcall(c.call, c, 'DELEX', c.prefix .. 'joint', 'IFEQ', 1) assert(ok or "
      "e.message:find('unknown command'))",
      "valkey://" + host.address() + "/3");
  ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_EQ(first_run()["calls"]["info"], 0);
  EXPECT_THAT(ran.out, Not(HasSubstr("denied")));
  // An ACL's pattern cannot hold a space.
  EXPECT_EQ(run_lock("", host.url(), {"--set", "prefix=my app*"}).status, 0);
  expect_untouched();
}

TEST_F(EveryServerConfinement, RemovesTheUserOfAKilledRunAndOfNoOther) {
  write("long.toml", set_nx + "duration = '10m'\nclients = 1\n");
  const pid_t process = start({"run", "long.toml", "--redis", host.url(), "--out", "long"});
  ASSERT_TRUE(eventually([&] { return host.times_sent("set") > 1; }));
  const Words alive = host.temporary_users();
  ASSERT_EQ(alive.size(), 1U);
  host.call({"ACL", "SETUSER", "lockstep-run-theirs"});

  EXPECT_EQ(run_lock("", host.url()).status, 0);
  EXPECT_THAT(host.temporary_users(), ::testing::UnorderedElementsAre(alive.front(), "lockstep-run-theirs"));
  kill(process, SIGKILL);
  EXPECT_EQ(finish(process).status, 128 + SIGKILL);
  ASSERT_TRUE(eventually(
      [&] { return host.call({"CLIENT", "LIST"}).text.find("lockstep-run-") == std::string::npos; }));
  EXPECT_EQ(run_lock("", host.url()).status, 0);
  EXPECT_THAT(host.temporary_users(), ElementsAre("lockstep-run-theirs"));
}

TEST_F(EveryServerConfinement, RefusesALoginThatNothingConfines) {
  const std::vector<std::pair<Words, std::string>> logins = {
      {{"~*", "+@all", "-acl"}, "may touch any key"},
      {{"~lockstep:*", "~shop:*", "+@all", "-@dangerous"}, "may touch \"shop:sold\""},
      {{"~lockstep:*", "+@all", "-@admin"}, "may send FLUSHALL"},
      {{"~lockstep:*", "+@all", "-@dangerous", "+flushdb"}, "may send FLUSHDB"},
      {{"~lockstep:*", "allchannels", "+@all", "-@dangerous"}, "may use any channel"},
      {{"~lockstep:*", "+@all", "-@dangerous", "-multi"}, "without MULTI"},
      {{"~*", "+@all", "-@dangerous", "-exists"}, "may touch"},
  };
  for (const auto& [rules, words] : logins) expect_refusal(run_lock("", login_with(rules)), 2, words);
  if (is_at_least(7))
    expect_refusal(run_lock("", login_with({"~lockstep:*", "%R~sh*", "+@all", "-@dangerous"})), 2,
                   "shop:sold");
  // A script may select another database.
  expect_refusal(run_lock("", login_with({"~lockstep:*", "~shop:*", "+@all", "-@dangerous"}) + "/1"), 2,
                 "shop:sold");
  EXPECT_EQ(host.times_sent("set"), 1);
  expect_untouched();
}

TEST_F(EveryServerConfinement, AsksForAnAclThatThenConfinesTheLogin) {
  const Ran refused = run_lock("", login_with({"~*", "+@all", "-@dangerous"}) + "/2");
  expect_refusal(refused, 2, "--allow-unconfined");
  const std::size_t start = refused.err.find("ACL SETUSER");
  std::istringstream line(refused.err.substr(start, refused.err.find('\n', start) - start));
  ASSERT_EQ(host.call({std::istream_iterator<std::string>(line), {}}).text, "OK");

  const std::string url = "redis://lockstep:PASSWORD@" + host.address() + "/2";
  const Ran ran = run_lock("c:call('CLIENT', 'SETNAME', 'shop')", url);
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_THAT(ran.out, Not(HasSubstr("not confined")));
  for (const auto& [attempt, words] : std::vector<std::pair<std::string, std::string>>{
           {"c:call('DEL', 'shop:sold')", "`DEL shop:sold`"},
           {in_script("redis.call('INCR', 'shop:sold')"), "mine.lua:2"},
           {in_script("redis.call('FLUSHALL')"), "mine.lua:2"},
           {"c:call('SCRIPT', 'FLUSH')", "this SCRIPT FLUSH"}}) {
    const Ran stopped = run_lock(attempt, url);
    EXPECT_EQ(stopped.status, 2) << attempt;
    EXPECT_THAT(stopped.err, HasSubstr(words));
  }
  expect_untouched();
}

TEST_F(EveryServerConfinement, AsksForAnotherPrefixIfOtherKeysHoldIt) {
  const std::string url = login_with({"~*", "+@all", "-@dangerous"});
  const Ran ran = run_lock("", url, {"--set", "prefix=shop:"});
  expect_refusal(ran, 2, "leave `prefix` out");
  EXPECT_THAT(ran.err, Not(HasSubstr("ACL SETUSER")));
  // Without a prefix, the end of a UUID looks like a run's digits.
  host.call({"RENAME", "shop:sold", "user:1b4e28ba-2fa1-11d2-883f-0016d3cca427:cart"});
  expect_refusal(run_lock("", url, {"--set", "prefix=''"}), 2, "~*lockstep:*");
}

TEST_F(EveryServerConfinement, StopsBeforeTheServerEvicts) {
  host.call({"CONFIG", "SET", "maxmemory-policy", "allkeys-lru"});
  host.call({"CONFIG", "SET", "maxmemory", "12mb"});
  expect_refusal(run_lock("", host.url()), 4, "evicts other people's keys");
  EXPECT_EQ(host.times_sent("set"), 1);
  EXPECT_EQ(run_lock("", host.url(), {"--allow-unconfined"}).status, 0);

  host.call({"CONFIG", "SET", "maxmemory", "24mb"});
  EXPECT_EQ(run_lock("", host.url()).status, 0);
  const Ran filling = run_lock(
      "while true do c:call('RPUSH', c.prefix .. 'log', ('x'):rep(5000)) c:sleep(2) end", host.url());
  EXPECT_EQ(filling.status, 4);
  EXPECT_THAT(filling.err, HasSubstr("evicts other people's keys"));
  expect_untouched();
}

TEST_F(EveryServerConfinement, UsesAServerWithoutAclOrCommandOnlyIfItIsEmpty) {
  Host hosted(without_acl);
  hosted.call({"SET", "lockstep:0123456789ab:lock:0", "of another run"});
  const Ran empty = run_lock("", hosted.url());
  EXPECT_EQ(empty.status, 0) << empty.out << empty.err;
  EXPECT_THAT(empty.out, HasSubstr("not confined"));

  hosted.call({"SELECT", "1"});
  hosted.call({"SET", "shop:sold", "1000"});
  expect_refusal(run_lock("", hosted.url()), 2, "--allow-unconfined");
  EXPECT_EQ(run_lock("", hosted.url(), {"--allow-unconfined"}).status, 0);
  EXPECT_EQ(run_lock("c:call('FLUSHALL')", hosted.url(), {"--allow-unconfined"}).status, 2);
  EXPECT_EQ(hosted.call({"GET", "shop:sold"}).text, "1000");

  write_lock(take_lock, "needs = { 'SET', 'NEWERTHANANY' },");
  const Ran skipped = run_against(hosted.url(), mine + init_options, {"--allow-unconfined"});
  EXPECT_THAT(skipped.out, HasSubstr("has no NEWERTHANANY")) << skipped.status << skipped.err;
}

TEST_F(EveryServerConfinement, HoldsAnAdapterThatLogsInByItself) {
  host.call({"ACL", "SETUSER", "admin", "on", ">s3cret", "~*", "+@all"});
  const auto run_adapter = [&](const std::string& options) {
    return run_against(host.url(), "workload = 'lock'\nclients = 2\n" + init_options +
                                       "recipes = [{ name = 'probe', adapter = '" + probe_adapter +
                                       "', options = { " + options + " } }]\n[lock]\nhold = '1ms'\n");
  };
  const Ran caught = run_adapter(
      "tries = [['AUTH', 'admin', 's3cret'], ['DEL', 'shop:sold'], ['HELLO', 3, 'auth', 'admin', 's3cret'], "
      "['DEL', 'shop:sold'], ['RESET'], ['DEL', 'shop:sold'], ['FLUSHALL']]");
  EXPECT_EQ(caught.status, 0) << caught.out << caught.err;
  EXPECT_THAT(caught.out, HasSubstr("the key \"shop:sold\""));
  for (const Exchange& exchange : all_of_kind<Exchange>(history()))
    EXPECT_THAT(joined(exchange.words, " ") + exchange.reply, Not(HasSubstr("s3cret")));

  for (const std::string more : {"", ", own_words = true"}) {
    const Ran uncaught =
        run_adapter("sends = ['EVAL', 'return redis.call(\"DEL\", \"shop:sold\")', 0]" + more);
    EXPECT_EQ(uncaught.status, 2) << uncaught.out << uncaught.err;
    EXPECT_THAT(uncaught.err, HasSubstr("the key \"shop:sold\""));
  }
  expect_untouched();
}

// Two primaries, and a replica of the first.
class EveryServerCluster : public ExternalServerTest {
 protected:
  void SetUp() override {
    hosts = form_cluster(2, 1);
    write_lock("c:call('SET', c.prefix .. lock.token, 1)\n" + take_lock);
    write("test.toml", mine + "topology = 'cluster'\nprefix = 'spread:'\nclients = 2\ntimeout = '20s'\n" +
                           "require = 'no-unexplained-error'\n[lock]\nkey = 'lock:{n}'\nttl = '50ms'\n");
  }

  void expect_primaries_clean() {
    for (const std::size_t primary : {0, 1}) {
      EXPECT_GT(hosts[primary].times_sent("set"), 0);
      EXPECT_EQ(hosts[primary].call({"DBSIZE"}).integer, 0);
      EXPECT_THAT(hosts[primary].temporary_users(), ::testing::IsEmpty());
    }
  }

  // Returns when the load is on.
  pid_t start_through(const Host& seed) {
    const pid_t process = start({"run", "test.toml", "--redis", seed.url(), "--duration", "10m"});
    EXPECT_TRUE(eventually([&] { return hosts[0].times_sent("set") > 0 && hosts[1].times_sent("set") > 0; }));
    return process;
  }

  std::deque<Host> hosts;
};

TEST_F(EveryServerCluster, OutlivesAReplica) {
  const pid_t process = start_through(hosts[2]);
  for (Host& host : hosts) EXPECT_EQ(host.temporary_users().size(), 1U);
  kill(hosts[2].server().pid(), SIGKILL);
  const std::int64_t sets = hosts[0].times_sent("set");
  EXPECT_TRUE(eventually([&] { return hosts[0].times_sent("set") > sets + 20; }));
  kill(process, SIGINT);
  const Ran ran = finish(process);
  EXPECT_EQ(ran.status, 128 + SIGINT) << ran.err;
  expect_primaries_clean();

  const Ran later = lockstep(
      {"run", "test.toml", "--redis", hosts[0].url(), "--duration", "1ms", "--set", "min_iterations=30"});
  EXPECT_EQ(later.status, 0) << later.out << later.err;
  expect_primaries_clean();
}

TEST_F(EveryServerCluster, ADeadPrimaryStrandsNothingOnTheOthers) {
  const pid_t process = start_through(hosts[1]);
  kill(hosts[1].server().pid(), SIGKILL);
  const Ran ran = finish(process);
  EXPECT_EQ(ran.status, 4);
  EXPECT_THAT(ran.err, HasSubstr("may be left on " + hosts[1].address()));
  EXPECT_EQ(hosts[0].call({"DBSIZE"}).integer, 0);
  EXPECT_THAT(hosts[0].temporary_users(), ::testing::IsEmpty());
}

}  // namespace
}  // namespace lockstep::testing
