#include <csignal>

#include "base/text.hpp"
#include "program/host_fixture.hpp"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

// A server with somebody else's keys, script, function and connection on it.
class Bystander : public ExternalServerTest {
 protected:
  Bystander() {
    // The names that a run on a server of its own would use, and some that a careless glob would match.
    for (const char* key : {"lock:0", "stock:0", "lockstep:order:1", "lockstep:", "a1x:theirs"})
      host.call({"SET", key, "theirs", "EX", "3600"});
    host.call({"RPUSH", "queue:0", "a", "b"});
    for (int key = 0; key < 1200; ++key)
      host.call({"SET", "session:" + std::to_string(key), "x", "EX", "3600"});
    script = host.call({"SCRIPT", "LOAD", "return 'theirs'"}).text;
    host.call(
        {"FUNCTION", "LOAD", "#!lua name=theirs\nredis.register_function('hello', function() return 7 end)"});
    connection = host.call({"CLIENT", "ID"}).integer;
    before = host.contents();
  }

  void expect_untouched() {
    EXPECT_TRUE(host.contents() == before);
    EXPECT_THAT(host.temporary_users(), IsEmpty());
    EXPECT_GT(host.call({"TTL", "lock:0"}).integer, 3000);
    EXPECT_EQ(host.call({"EVALSHA", script, "0"}).text, "theirs");
    EXPECT_EQ(host.call({"FCALL", "hello", "0"}).integer, 7);
    EXPECT_EQ(host.call({"FUNCTION", "LIST"}).elements.size(), 1U);
    EXPECT_EQ(host.call({"CLIENT", "ID"}).integer, connection);
    for (const char* command : {"flushall", "flushdb", "keys", "config|set", "client|kill", "client|pause",
                                "script|flush", "debug"})
      EXPECT_EQ(host.times_sent(command), 0) << command;
    EXPECT_TRUE(eventually([&] {
      return host.call({"INFO", "clients"}).text.find("connected_clients:1\r") != std::string::npos;
    }));
  }

  Host host;
  std::string script;
  std::int64_t connection = 0;
  std::map<std::string, std::string> before;
};

TEST_F(Bystander, IsUntouchedByEveryFaultThatAnExternalServerAllows) {
  const Ran ran = run_against(
      host.url(),
      "workload = 'lock'\nrecipes = ['lock/set-nx', 'lock/function']\nduration = '1s'\nmin_iterations = 500\n"
      "faults = ['all', {name = 'ttl-expiry', chance = 0.3}, {name = 'connection-kill', chance = 0.05}]\n"
      "require = ['no-unexplained-error']\nmin_injections = 0\n");
  ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_EQ(first_run()["mode"], "live");
  EXPECT_GT(first_run()["faults"]["ttl-expiry"], 0);
  EXPECT_GT(first_run()["faults"]["connection-kill"], 0);
  EXPECT_GT(host.times_sent("function|load"), 1);
  EXPECT_THAT(ran.out, HasSubstr("not tested: script-flush: "));
  expect_untouched();
}

TEST_F(Bystander, IsUntouchedByRoundsOfStockUnderAPrefixThatLooksLikeAGlob) {
  const Ran ran =
      run_against(host.url(), "workload = 'stock'\nrecipes = 'stock/lua-idempotent'\nprefix = 'a[0-9]*'\n" +
                                  init_options + "[stock]\ninitial = 3\n");
  ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
  const auto calls = all_of_kind<Invoke>(history());
  EXPECT_GT(std::ranges::count_if(calls, [](const Invoke& each) { return each.call.op == stock::ops::fill; }),
            1);
  expect_untouched();
}

TEST_F(Bystander, IsUntouchedAfterCtrlC) {
  write(
      "test.toml",
      "workload = 'stock'\nrecipes = 'stock/lua-idempotent'\nduration = '10m'\n[stock]\ninitial = 100000\n");
  const pid_t process = start({"run", "test.toml", "--redis", host.url()});
  EXPECT_TRUE(eventually([&] { return host.call({"DBSIZE"}).integer > std::ssize(before) + 20; }));
  kill(process, SIGINT);
  EXPECT_EQ(finish(process).status, 128 + SIGINT);
  expect_untouched();
}

TEST_F(Bystander, IsUntouchedByARecipeThatReachesOut) {
  const std::vector<std::pair<std::string, std::string>> attempts = {
      {"c:call('DEL', lock.key, 'lock:0')", "denied it the key \"lock:0\""},
      {"c:eval('return 1', { lock.key, 'stock:0' }, {})", "denied it the key \"stock:0\""},
      {"c:call('flush' .. 'all')", "this FLUSHALL to your server: it could touch"},
      {"c:call('KEYS', '*')", "this KEYS to your server"},
      {"c:call('CONFIG', 'SET', 'hz', 1)", "this CONFIG to your server"},
      {"c:spawn(function() c:call('SEL' .. 'ECT', 1) end) c:sleep(50)", "this SELECT to your server"},
      {"c:call('GTE', lock.key)", "has no command GTE"},
      {"c:call('FUNCTION', 'LOAD', 'REPLACE', '#!lua name=theirs\\n')",
       "already has a function library called theirs"},
      {"c:call('FUNCTION', 'LOAD', 'REPLACE', '#!lua NAME=theirs\\n')", "must start with `#!lua name=NAME`"},
  };
  for (const auto& [attempt, words] : attempts) {
    write_lock("c:call('SET', c.prefix .. 'left', 1) " + attempt);
    const Ran ran = run_against(host.url(), mine + init_options);
    EXPECT_EQ(ran.status, 2) << attempt;
    EXPECT_THAT(ran.err, HasSubstr(words));
    EXPECT_THAT(ran.err, HasSubstr("mine.lua"));
  }
  expect_untouched();
}

TEST_F(Bystander, LosesItsScriptsOnlyByLeave) {
  const std::string scenario = "faults = [{name = 'script-flush', nth = 1}]\n" + plain_lock;
  expect_refusal(run_against(host.url(), scenario), 2, "--allow-server-faults");
  expect_untouched();
  const Ran ran = run_against(host.url(), scenario, {"--allow-server-faults"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_EQ(host.times_sent("script|flush"), 1);
  EXPECT_TRUE(host.contents() == before);
}

using ExternalServer = ExternalServerTest;

TEST_F(ExternalServer, OutlastsTheServersIdleTimeout) {
  Host host("--timeout 1");
  const Ran ran = run_against(
      host.url(), set_nx +
                      "duration = '3500ms'\nmin_iterations = 100\nthink = '1ms'\ntimeout = '20s'\n"
                      "require = ['no-unexplained-error']\n[lock]\nttl = '500ms'\nhold = '2ms'\n");
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

TEST_F(ExternalServer, KeepsThePasswordOutOfAnAdaptersName) {
  const Ran ran = run("workload = 'lock'\n", {"--adapter", "true redis://:hush@127.0.0.1:1"});
  EXPECT_EQ(ran.status, 2);
  EXPECT_EQ((ran.out + ran.err).find("hush"), std::string::npos) << ran.err;
}

TEST_F(ExternalServer, ExpiresAndRemovesItsKeysAmongMany) {
  Host host;
  host.call({"DEBUG", "POPULATE", "200000"});
  write_lock(
      "c:eval([[redis.call('SET', 'built:' .. KEYS[1], 1)]], { lock.key })\n"
      "return c:call('SET', lock.key, lock.token, 'NX', 'PX', lock.ttl_ms)");
  const Ran ran = run_against(
      host.url(), mine +
                      "duration = '1500ms'\nmin_iterations = 100\ntimeout = '20s'\nthink = '10ms'\n"
                      "faults = [{name = 'ttl-expiry', at = 'section', nth = 1}]\n"
                      "require = ['no-unexplained-error']\n[lock]\nttl = '5s'\nhold = '2ms'\n");
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_EQ(first_run()["faults"]["ttl-expiry"], 1);
  EXPECT_EQ(host.call({"DBSIZE"}).integer, 200000);
}

TEST_F(ExternalServer, DisturbsTheServerOnlyAsFarAsItIsAllowed) {
  Host host;
  for (const char* fault : {"server-pause", "busy-script"})
    expect_refusal(run_against(host.url(), plain_lock, {"--faults", fault}), 2, "--allow-server-faults");
  for (const char* fault : {"server-restart", "out-of-memory"})
    expect_refusal(run_against(host.url(), plain_lock, {"--faults", fault, "--allow-server-faults"}), 2,
                   "lockstep has started");
  expect_refusal(run_against(host.url(), "topology = 'replica'\n" + plain_lock), 2, "lockstep has started");
  for (const std::string fault : {"server-pause", "busy-script"}) {
    const Ran ran = run_against(
        host.url(), "faults = [{name = '" + fault + "', nth = 1, duration = '30ms'}]\n" + plain_lock,
        {"--allow-server-faults"});
    EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
    EXPECT_EQ(first_run()["faults"][fault], 1);
  }
  EXPECT_EQ(host.times_sent("config|set"), 0);
}

TEST_F(ExternalServer, GivesEachRunAPrefixOfItsOwnAndSelectsUnderIt) {
  const Host host;
  Words keys;
  for (int run = 0; run < 2; ++run) {
    const Ran ran = run_against(
        host.url(), "faults = [{name = 'connection-kill', key = 'lock:0', nth = 1}]\n" + plain_lock,
        {"--set", "lock.ttl=300ms", "--require", "lease-exclusion"});
    ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
    EXPECT_EQ(first_run()["faults"]["connection-kill"], 1);
    keys.push_back(all_of_kind<Exchange>(history()).at(0).words.at(1));
    EXPECT_THAT(keys.back(), ::testing::MatchesRegex("lockstep:[0-9a-f]{12}:lock:0"));
  }
  EXPECT_NE(keys[0], keys[1]);
}

TEST_F(ExternalServer, StillFindsABrokenRecipe) {
  const Host host;
  write_lock("return c:call('SET', lock.key, lock.token, 'PX', lock.ttl_ms)");
  EXPECT_EQ(run_against(host.url(), mine + init_options + "[lock]\nttl = '5s'\nhold = '5ms'\n").status, 1);
  EXPECT_EQ(check("lease-exclusion")["result"], "violated");
}

TEST_F(ExternalServer, LogsInOverEveryKindOfUrlAndNeverShowsThePassword) {
  Host host;
  host.call({"ACL", "SETUSER", "al@ice", "on", ">s3cr:t@/%word", "~lockstep:*", "+@all", "-@dangerous"});
  host.call({"ACL", "SETUSER", "default", "resetpass", ">s3cr:t@/%word"});
  const std::string password = "s3cr%3At%40%2F%25word";
  for (const std::string& url :
       {"redis://al%40ice:" + password + "@" + host.address() + "/2",
        "redis://:" + password + "@localhost:" + std::to_string(host.port()),
        "unix://al%40ice:" + password + "@" + host.server().socket_path() + "?db=2"}) {
    const Ran ran = run_against(url);
    EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
    EXPECT_THAT(everything_written(ran), HasSubstr("\"SET\""));
    EXPECT_THAT(everything_written(ran), Not(HasSubstr("s3cr")));
  }
  EXPECT_GT(host.times_sent("select"), 16);
  EXPECT_THAT(host.call({"INFO", "keyspace"}).text, Not(HasSubstr("keys=")));
}

TEST_F(ExternalServer, KeepsThePasswordFromOtherProcesses) {
  Host host;
  host.call({"ACL", "SETUSER", "default", "resetpass", ">s3cret"});
  write("test.toml", set_nx + "duration = '10m'\n");
  const std::string url = "redis://:s3cret@" + host.address();
  for (const auto& [given, variable] :
       {std::pair{url, "MY_URL=" + url}, {host.url(), "LOCKSTEP_REDIS_PASSWORD=s3cret"}}) {
    const std::int64_t sets = host.times_sent("set");
    const pid_t process = start({"run", "test.toml", "--redis", given}, {variable});
    EXPECT_TRUE(eventually([&] { return host.times_sent("set") > sets; }));
    const std::string seen = shell("cd /proc/" + std::to_string(process) + " && cat cmdline environ");
    EXPECT_THAT(seen, HasSubstr(host.address()));
    EXPECT_EQ(seen.find("s3cret"), std::string::npos);
    kill(process, SIGINT);
    EXPECT_EQ(finish(process).status, 128 + SIGINT);
  }
}

TEST_F(ExternalServer, NamesWhatKeepsItOut) {
  Host host;
  const Port deaf(false);
  expect_refusal(run_against("redis://127.0.0.1:" + std::to_string(deaf.number())), 4, "connection refused");
  expect_refusal(run_against("unix://" + (folder() / "none").string()), 4, "No such file");
  expect_refusal(run_against(host.url() + "/99"), 4, "no database 99");
  expect_refusal(run_against("redis://:s3cret@" + host.address()), 4, "has no password, but one was given");

  for (const auto& [rule, words] : std::vector<std::pair<std::string, std::string>>{
           {"-pexpireat", "the fault ttl-expiry sends PEXPIREAT, but the user lacks an ACL permission"},
           {"-scan", "removes its keys with SCAN, but the user lacks an ACL permission"},
           {"resetkeys", "the scenario's `prefix`"},
           {"off", "the user is disabled"}}) {
    host.call({"ACL", "SETUSER", "bob", "reset", "on", ">s3cret", "~*", "+@all", rule});
    expect_refusal(
        run_against("redis://bob:s3cret@" + host.address(), plain_lock, {"--faults", "ttl-expiry"}), 4,
        words);
  }
  host.call({"CONFIG", "SET", "maxclients", "20"});
  expect_refusal(run_against(host.url(), plain_lock, {"--clients", "50"}), 4,
                 "50 clients need a maxclients of at least 5");
  host.call({"CONFIG", "SET", "maxmemory", "1"});
  expect_refusal(run_against(host.url()), 4, "out of memory");
  host.call({"CONFIG", "SET", "maxmemory", "0"});
  const Host primary;
  host.call({"REPLICAOF", "127.0.0.1", std::to_string(primary.port())});
  expect_refusal(run_against(host.url()), 4, "read-only replica");
  host.call({"ACL", "SETUSER", "default", "resetpass", ">right"});
  expect_refusal(run_against(host.url()), 4, "requires a password");
  expect_refusal(run_against("redis://:wrong@" + host.address()), 4, "wrong password");
  EXPECT_EQ(host.times_sent("set"), 0);
}

TEST_F(ExternalServer, KeepsThePasswordOutOfErrors) {
  const Host host("--rename-command AUTH ''");
  const std::string url = "redis://:s3cret@" + host.address();
  for (const Words& flags : std::vector<Words>{{"--redis", url},
                                               {"--redis=" + url + "/x"},
                                               {url},
                                               {"--server", url},
                                               {"--recipe", url},
                                               {"--clients", url},
                                               {"--reddis=" + url},
                                               {"--redis", host.url() + "?password=s3cret"}}) {
    const Ran ran = run(set_nx, flags);
    EXPECT_THAT(ran.err, StartsWith("lockstep: "));
    EXPECT_THAT(ran.out + ran.err, Not(HasSubstr("s3cret")));
  }
}

TEST_F(ExternalServer, RefusesFlagsThatDoNotGoTogether) {
  const Host host;
  expect_refusal(run_against(host.url(), set_nx, {"--mode", "sim"}), 2, "sets the server's clock");
  expect_refusal(run_against(host.url(), set_nx + "mode = 'sim'\n"), 2, "sets the server's clock");
  expect_refusal(run_against(host.url(), set_nx, {"--server", "redis-server"}), 2, "only one of them");
  expect_refusal(run_against(host.url(), set_nx, {"--tls-ca", "ca.pem"}), 2, "rediss://");
}

TEST_F(ExternalServer, BlamesNoRecipeForWhatTheServerRefusesMidway) {
  Host host("--rename-command GETDEL ''");
  host.call({"ACL", "SETUSER", "bob", "on", "nopass", "~lockstep:*", "resetchannels", "+@all", "-@dangerous",
             "-setnx"});
  for (const auto& [attempt, words] : std::vector<std::pair<std::string, std::string>>{
           {"c:call('SETNX', lock.key, 1)", "lacks an ACL permission"},
           {"c:call('GETDEL', lock.key)", "GETDEL is disabled"},
           {"c:eval([[redis.call('getdel', KEYS[1])]], { lock.key })", "a command that is disabled"}}) {
    write_lock(attempt);
    const Ran ran = run_against("redis://bob@" + host.address(), mine + init_options);
    EXPECT_EQ(ran.status, 4) << attempt;
    EXPECT_THAT(ran.err, HasSubstr(words));
  }

  host.call({"CONFIG", "SET", "maxclients", "30"});
  write_lock(
      "local all = {} for i = 1, 9 do all[i] = c:connect() all[i]:call('SET', c.prefix .. i, 1) end "
      "c:sleep(2000)");
  const Ran ran = run_against(host.url(), mine + init_options);
  EXPECT_EQ(ran.status, 4);
  EXPECT_THAT(ran.err, HasSubstr("maxclients"));
  EXPECT_THAT(host.temporary_users(), IsEmpty());
  EXPECT_THAT(host.contents(), IsEmpty());
}

TEST_F(ExternalServer, SaysSoWhenTheServerGoesAway) {
  Host host;
  write("test.toml", set_nx + "duration = '10m'\n");
  const pid_t process = start({"run", "test.toml", "--redis", host.url()});
  EXPECT_TRUE(eventually([&] { return host.times_sent("set") > 0; }));
  kill(host.server().pid(), SIGKILL);
  const Ran ran = finish(process);
  EXPECT_EQ(ran.status, 4);
  EXPECT_THAT(ran.err, HasSubstr("a connection broke during the run"));
  EXPECT_THAT(ran.err, HasSubstr("may be left on " + host.address()));
}

}  // namespace
}  // namespace lockstep::testing
