#include <csignal>
#include <deque>

#include "base/text.hpp"
#include "program/host_fixture.hpp"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;

class OverTls : public ExternalServerTest {
 protected:
  OverTls() {
    certify("ca", "");
    certify("other-ca", "");
    certify("server", "ca", "-addext subjectAltName=DNS:localhost,DNS:cache.test");
    certify("client", "ca");
    certify("stranger", "other-ca");
  }

  // Makes NAME.pem and NAME.key.
  void certify(const std::string& name, const std::string& issuer, const std::string& more = "") const {
    const std::string signer = issuer.empty() ? "" : " -CA " + issuer + ".pem -CAkey " + issuer + ".key ";
    shell("cd " + shell_word(folder().string()) +
          " && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=" +
          name + " -out " + name + ".pem -keyout " + name + ".key" + signer + more);
  }

  [[nodiscard]] std::string settings(bool wants_certificate) const {
    const auto file = [&](const char* name) { return shell_word((folder() / name).string()); };
    return "--tls-port " + port + " --tls-cert-file " + file("server.pem") + " --tls-key-file " +
           file("server.key") + " --tls-ca-cert-file " + file("ca.pem") + " --tls-auth-clients " +
           (wants_certificate ? "yes" : "no");
  }

  Port reserved{false};
  std::string port = std::to_string(reserved.number());
  std::string url = "rediss://localhost:" + port;
};

TEST_F(OverTls, RunsWithLargeValuesAndBrokenConnections) {
  Host host(settings(false));
  host.call({"ACL", "SETUSER", "default", "resetpass", ">s3cret"});
  write_lock(
      "local big = string.rep('x', 300000) assert(c:call('ECHO', big) == big)\n"
      "return c:call('SET', lock.key, lock.token, 'NX', 'PX', lock.ttl_ms)");
  write("test.toml",
        mine +
            "duration = '1ms'\nmin_iterations = 50\ntimeout = '20s'\nthink = '100ms'\n"
            "clients = 3\nfaults = [{name = 'connection-kill', at = 'request', command = 'SET', nth = 2}]\n"
            "require = ['lease-exclusion', 'no-unexplained-error']\n[lock]\nttl = '2s'\nhold = '5ms'\n");
  for (const char* jobs : {"1", "3"}) {
    const Ran ran = lockstep({"run", "test.toml", "--redis", "rediss://:s3cret@localhost:" + port + "/1",
                              "--tls-ca", "ca.pem", "--jobs", jobs, "--history", "none"});
    ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
    EXPECT_EQ(first_run()["calls"]["info"], 1);
  }
  EXPECT_THAT(host.call({"INFO", "keyspace"}).text, ::testing::Not(HasSubstr("keys=")));
}

TEST_F(OverTls, VerifiesTheServerAndNeverFallsBack) {
  Host host(settings(false));
  expect_refusal(run_against(url), 4, "its certificate is not trusted");
  expect_refusal(run_against(url, plain_lock, {"--tls-ca", "other-ca.pem"}), 4,
                 "its certificate is not trusted");
  const std::string by_address = "rediss://127.0.0.1:" + port;
  expect_refusal(run_against(by_address, plain_lock, {"--tls-ca", "ca.pem"}), 4, "IP address mismatch");
  expect_refusal(run_against(url, plain_lock, {"--tls-ca", "ca.pem", "--tls-name", "else.test"}), 4,
                 "hostname mismatch");
  expect_refusal(run_against("rediss://" + host.address(), plain_lock, {"--tls-ca", "ca.pem"}), 4,
                 "plain text");
  expect_refusal(run_against("redis://127.0.0.1:" + port), 4, "write rediss://");
  EXPECT_EQ(host.times_sent("ping"), 0);
  EXPECT_EQ(run_against(by_address, plain_lock, {"--tls-ca", "ca.pem", "--tls-name", "cache.test"}).status,
            0);
}

TEST_F(OverTls, PresentsAClientCertificate) {
  const Host host(settings(true));
  const auto with = [&](const std::string& certificate, const std::string& key) {
    return run_against(url, plain_lock, {"--tls-ca", "ca.pem", "--tls-cert", certificate, "--tls-key", key});
  };
  expect_refusal(run_against(url, plain_lock, {"--tls-ca", "ca.pem"}), 4, "--tls-cert");
  expect_refusal(with("stranger.pem", "stranger.key"), 4, "client certificate");
  expect_refusal(with("client.pem", "stranger.key"), 2, "cannot use stranger.key");
  expect_refusal(with("none.pem", "client.key"), 2, "No such file");
  EXPECT_EQ(with("client.pem", "client.key").status, 0);
}

using Reach = ExternalServerTest;

TEST_F(Reach, RecognisesAClusterFromOneNode) {
  std::deque<Host> hosts = form_cluster(3);
  for (Host& host : hosts) {
    for (int key = 0; key < 20; ++key) host.call({"SET", "theirs:" + std::to_string(key), "x"});
  }
  const auto expect_only_theirs = [&] {
    std::int64_t keys = 0;
    for (Host& host : hosts) keys += host.call({"DBSIZE"}).integer;
    EXPECT_EQ(keys, 20);
  };

  const std::string stock = "workload = 'stock'\nrecipes = 'stock/lua-idempotent'\n" + init_options;
  for (const Host& host : hosts) {
    const Ran ran = run_against(host.url(), stock + "[stock]\ninitial = 3\n");
    EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
    expect_only_theirs();
  }
  const Ran ran = run_against(
      hosts[1].url(),
      "workload = 'limiter'\nrecipes = 'limiter/sliding-log'\ntopology = 'cluster'\n"
      "prefix = 'spread:'\nrequire = ['rate-bound', 'no-unexplained-error']\n" +
          init_options + "[limiter]\nkey = 'user:{n}'\nkeys = 40\nlimit = 1\nttl = '1h'\nwindow = '500ms'\n");
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  for (Host& host : hosts) EXPECT_GT(host.times_sent("zadd"), 0);
  expect_only_theirs();
}

TEST_F(Reach, GivesClientsTheServersClock) {
  Host host("", {"LD_PRELOAD=" LOCKSTEP_CLOCK_AHEAD});
  write_lock(
      "local function ms() local t = c:call('TIME') return t[1] * 1000 + t[2] // 1000 end\n"
      "local before = ms() local now = c:now() local after = ms()\n"
      "assert(before - 20 <= now and now <= after + 20, 'the clocks differ')\n"
      "return c:call('SET', lock.key, lock.token, 'NX', 'PXAT', now + lock.ttl_ms + 20)");
  const Ran ran = run_against(host.url(), mine + init_options + "[lock]\nttl = '5s'\nhold = '2ms'\n");
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_EQ(first_run()["calls"]["info"], 0);
  EXPECT_THAT(ran.out, ::testing::Not(HasSubstr("server's clock")));
  const auto ours = std::chrono::system_clock::now().time_since_epoch();
  EXPECT_GT(std::chrono::seconds(std::stoll(host.call({"TIME"}).elements.at(0).text)),
            ours + std::chrono::minutes(59));
}

TEST_F(Reach, SaysSoWhenTheServersClockSteps) {
  Host host("", {"LD_PRELOAD=" LOCKSTEP_CLOCK_AHEAD, "STEP_FILE=" + (folder() / "step").string()});
  write("test.toml", set_nx + "duration = '10m'\n");
  const pid_t process = start({"run", "test.toml", "--redis", host.url()});
  EXPECT_TRUE(eventually([&] { return host.times_sent("set") > 0; }));
  write("step", "");
  kill(process, SIGINT);
  EXPECT_THAT(finish(process).out, HasSubstr("the server's clock gained"));
}

// Like a library, it puts a word of its own before the key, and knows no password.
TEST_F(Reach, LogsInForAnAdapterAndRemovesItsKeys) {
  Host host;
  host.call({"ACL", "SETUSER", "default", "resetpass", ">s3cret"});
  write("adapter.py", R"(
import json, os, socket, sys, urllib.parse
for line in sys.stdin:
    assert "s3cret" not in line + str(os.environ)
    request = json.loads(line)
    answer = {"id": request["id"], "type": "ok"}
    if request["op"] == "init":
        node = urllib.parse.urlparse(request["nodes"][0])
        server = socket.create_connection((node.hostname, node.port)).makefile("rwb")
        answer["workload"] = "lock"
    else:
        key = "mutex:" + request["key"]
        own = f"{key}:{os.getpid()}"
        server.write(f"SET {own} 1\r\n".encode())
        server.flush()
        server.readline()
        server.write(f"SCAN 0 MATCH {own} COUNT 999\r\n".encode())
        server.flush()
        assert [server.readline() for _ in range(6)][5] == f"{own}\r\n".encode()
        words = ["SETNX", key, "1"] if request["op"] == "acquire" else ["RENAME", key, key + ":old"]
        server.write(("*3\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)).encode())
        server.flush()
        answer["type"] = "fail" if server.readline() == b":0\r\n" else "ok"
    print(json.dumps(answer), flush=True)
)");
  write("test.toml",
        "workload = 'lock'\nclients = 2\n" + init_options + "[lock]\nttl = '5s'\nhold = '5ms'\n");
  const Ran ran = finish(start({"run", "test.toml", "--adapter", "python3 adapter.py", "--redis", host.url()},
                               {"LOCKSTEP_REDIS_PASSWORD=s3cret"}));
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_GT(host.times_sent("rename"), 0);
  EXPECT_EQ(host.call({"DBSIZE"}).integer, 0);
}

class OpenFiles : public ExternalServerTest {
 protected:
  std::string run_under(const std::string& limit, const std::string& scenario) {
    write("test.toml", scenario);
    return shell("cd " + shell_word(folder().string()) + " && ulimit " + limit +
                 " && env -u GITHUB_STEP_SUMMARY " +
                 shell_word((installation_root() / "bin" / "lockstep").string()) +
                 " run test.toml --mode live; echo status $?");
  }
};

TEST_F(OpenFiles, AreRaisedToTheHardLimit) {
  EXPECT_THAT(run_under("-Sn 64", "clients = 200\n" + plain_lock), HasSubstr("status 0"));
}

TEST_F(OpenFiles, AreCountedBeforeTheStart) {
  const std::string output = run_under("-n 128", "clients = 200\n" + plain_lock);
  EXPECT_THAT(output, HasSubstr("200 clients need at least 244 open files, and the hard limit is 128"));
  EXPECT_THAT(output, HasSubstr("status 4"));
  EXPECT_THAT(run_under("-n 244", "clients = 200\n" + plain_lock), HasSubstr("status 0"));
}

TEST_F(OpenFiles, ThatRunOutMidwayAreNoViolation) {
  write_lock("for i = 1, 9 do c:spawn(function() c:call('PING') c:sleep(9000) end) end c:sleep(2000)");
  const std::string output = run_under("-n 128", mine + init_options + "clients = 40\n");
  EXPECT_THAT(output, HasSubstr("Each background task and subscription takes one"));
  EXPECT_THAT(output, HasSubstr("status 4"));
}

}  // namespace
}  // namespace lockstep::testing
