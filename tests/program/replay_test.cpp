#include <csignal>

#include "program/program.hpp"
#include "support/eventually.hpp"

namespace lockstep::testing {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view lock_recipe = R"(
  local unlock = script("unlock.lua")
  return {
    workload = "lock",
    acquire = function(c, lock) return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) end,
    release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token }) end,
  })";
constexpr std::string_view blind_unlock = "-- caf\xe9, which is not UTF-8\nreturn redis.call('DEL', KEYS[1])";
constexpr std::string_view careful_unlock =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

class Replays : public ProgramTest {
 protected:
  // Leaves the failure in saved.json.
  void SetUp() override {
    write("app/mine.lua", lock_recipe);
    write("app/unlock.lua", blind_unlock);
    write("app/s.toml", "workload = 'lock'\nrecipes = './mine.lua'\nfaults = 'gc-pause'");
    const Ran ran = lockstep({"run", "app/s.toml", "--fail-fast"});
    ASSERT_EQ(ran.status, 1) << ran.out << ran.err;
    witness_ = report()["runs"][0]["checks"]["lease-exclusion"]["witness"];
    write("saved.json", read("lockstep-out/" + witness_["replay"].get<std::string>()));
  }

  void expect_refused(const std::string& content, const std::string& cause) {
    write("bad.json", content);
    const Ran ran = lockstep({"replay", "bad.json"});
    EXPECT_EQ(ran.status, 2) << cause;
    EXPECT_THAT(ran.err, HasSubstr("bad.json"));
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }

  json witness_;
};

TEST_F(Replays, NeedNoOtherFile) {
  fs::remove_all(folder() / "app");
  const Ran ran = lockstep({"replay", "saved.json"});
  EXPECT_EQ(ran.status, 1) << ran.err;
  EXPECT_THAT(ran.out, HasSubstr(witness_["summary"].get<std::string>()));
  EXPECT_THAT(ran.out, HasSubstr("-- gc-pause"));
  EXPECT_THAT(read("saved.json"), Not(HasSubstr(folder().string())));
}

TEST_F(Replays, PassAgainstFixedCodeAndSayWhereItParts) {
  EXPECT_EQ(lockstep({"replay", "saved.json", "--recipe", "app/mine.lua"}).status, 1);
  write("app/unlock.lua", careful_unlock);
  const Ran ran = lockstep({"replay", "saved.json", "--recipe", "app/mine.lua"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_THAT(ran.out, HasSubstr(" differs: as recorded, client "));
  EXPECT_THAT(ran.out, HasSubstr("does not recur"));
}

TEST_F(Replays, NameTheDecisionsThatNoLongerApply) {
  write("never.lua",
        "return { workload = 'lock', acquire = function() error({ kind = 'timeout' }) end, release = "
        "function() end }");
  const Ran ran = lockstep({"replay", "saved.json", "--recipe", "never.lua"});
  EXPECT_THAT(ran.out, HasSubstr("No longer applies: "));
  // Nothing was granted, so nothing was shown to be fixed.
  EXPECT_EQ(ran.status, 3) << ran.out << ran.err;
}

TEST_F(Replays, SurviveAFormatterButNoEdit) {
  const json saved = json::parse(read("saved.json"));
  write("compact.json", saved.dump() + "\r\n");
  EXPECT_EQ(lockstep({"replay", "compact.json"}).status, 1);

  json edited = saved;
  edited["decisions"].erase(0);
  expect_refused(edited.dump(), "edited or damaged");
  json newer = saved;
  newer["format"] = 2;
  expect_refused(newer.dump(), "use a newer lockstep");
  expect_refused(saved.dump().substr(0, 300), "cut short");
  expect_refused("", "cut short");
  expect_refused(read("lockstep-out/report.json"), "no replay file");
  expect_refused(std::string(100'000, '['), "nested more than 32 deep");
}

TEST_F(Replays, SayWhenTheServerIsAnother) {
  const ScratchFolder elsewhere;
  // Renaming the version inside a copy of the program is the one way to another that needs no second package.
  const std::string server = elsewhere.script(R"sh(
    copy="$(dirname "$0")/redis-server"
    version=$(redis-server --version | sed 's/.* v=\([0-9.]*\) .*/\1/')
    [ -x "$copy" ] || { LC_ALL=C sed "s/$version/9${version#?}/g" "$(command -v redis-server)" > "$copy"; chmod +x "$copy"; }
    exec "$copy" "$@")sh");
  const Ran ran = lockstep({"replay", "saved.json", "--server", server});
  EXPECT_EQ(ran.status, 1) << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("and is replayed on redis 9."));
}

TEST_F(Replays, RunBeforeTheSearchAsRegressions) {
  // Without faults the search itself finds nothing.
  write("app/s.toml",
        "workload = 'lock'\nrecipes = './mine.lua'\ntrials = 20\nregressions = ['../saved.json']");
  Ran ran = lockstep({"run", "app/s.toml"});
  EXPECT_EQ(ran.status, 1) << ran.out << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("regression saved.json: lease-exclusion breaks again"));
  const json witness = report()["runs"][0]["checks"]["lease-exclusion"]["witness"];
  EXPECT_EQ(lockstep({"replay", "lockstep-out/" + witness["replay"].get<std::string>()}).status, 1);

  write("app/unlock.lua", careful_unlock);
  ran = lockstep({"run", "app/s.toml"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;

  fs::remove(folder() / "saved.json");
  ran = lockstep({"run", "app/s.toml"});
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, HasSubstr("s.toml:4: there is no replay file"));
}

using Shrinking = ProgramTest;

TEST_F(Shrinking, LeavesAFewCommandsAndOneFault) {
  for (const char* seed : {"1", "2", "3"}) {
    const Ran ran = lockstep({"run", "demo", "--recipe", "lock/get-then-del", "--faults",
                              "gc-pause,script-flush,connection-kill", "--seed", seed, "--fail-fast"});
    ASSERT_EQ(ran.status, 1) << ran.out << ran.err;
    const json witness = report()["runs"][0]["checks"]["lease-exclusion"]["witness"];
    EXPECT_LE(witness["commands"], 10) << witness;
    EXPECT_EQ(witness["faults"], 1) << witness;
  }
}

// A bare ttl-expiry breaks the same check in two commands, and would be the smaller failure.
TEST_F(Shrinking, DoesNotTradeARequiredViolationForAToleratedOne) {
  const Ran ran = lockstep(
      {"run", "lock", "--recipe", "lock/get-then-del", "--faults", "gc-pause,ttl-expiry", "--trials", "400"});
  ASSERT_EQ(ran.status, 1) << ran.out << ran.err;
  const json check = report()["runs"][0]["checks"]["lease-exclusion"];
  EXPECT_GT(check["tolerated"], 0);
  EXPECT_THAT(check["witness"]["story"].dump(), HasSubstr("gc-pause"));
  const std::string replay = check["witness"]["replay"];
  EXPECT_EQ(json::parse(read("lockstep-out/" + replay))["tolerated"], false);
}

TEST_F(Shrinking, CountsAViolationThatDoesNotNeedItsToleratedFault) {
  write("s.toml", R"(workload = "lock"
    recipes = "lock/plain-set"
    trials = 3
    faults = [{ name = "gc-pause", chance = 1, at = "section", duration = "1ms" }]
    tolerate.lease-exclusion = "gc-pause")");
  EXPECT_EQ(lockstep({"run", "s.toml"}).status, 1);
  EXPECT_EQ(report()["runs"][0]["checks"]["lease-exclusion"]["witness"]["faults"], 0);
}

using Regressions = ProgramTest;

TEST_F(Regressions, GetTodaysOptions) {
  write("mine.lua", R"(return { workload = "lock", release = function(c, lock) c:call("DEL", lock.key) end,
    acquire = function(c, lock)
      return c:call("SET", lock.key, 1, c.options.mode, "PX", lock.ttl_ms) or c.options.mode == "GET"
    end })");
  write("s.toml", "workload = 'lock'\nrecipes = './mine.lua'\ntrials = 10\noptions.mode = 'GET'");
  ASSERT_EQ(lockstep({"run", "s.toml", "--out", "old"}).status, 1);
  const Ran ran = lockstep({"run", "s.toml", "--set", "options.mode=NX", "--set",
                            "regressions=old/replays/s.mine.lease-exclusion.json"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

TEST_F(Shrinking, KeepsTheFailureWhenInterrupted) {
  // Each call computes for a while, so that shrinking lasts long after the first save.
  write("slow.lua", R"(return { workload = "lock", release = function() end,
    acquire = function(c, lock) for _ = 1, 3e6 do end return c:call("SET", lock.key, 1) end })");
  const pid_t process = start({"run", "demo", "--recipe", "slow.lua", "--faults", "none", "--trials", "1",
                               "--clients", "8", "--jobs", "1"});
  const std::string replay = "lockstep-out/replays/demo.slow.lease-exclusion.json";
  EXPECT_TRUE(eventually([&] { return fs::exists(folder() / replay); }));
  kill(process, SIGINT);
  const Ran ran = finish(process);
  EXPECT_EQ(ran.status, 130);
  EXPECT_THAT(ran.out, HasSubstr("its witnesses are the smallest so far"));
  EXPECT_EQ(report()["interrupted"], true);
  EXPECT_EQ(lockstep({"replay", replay}).status, 1);
}

using StoredFormats = ProgramTest;

// What users have committed must mean the same in every later release.
TEST_F(StoredFormats, AReplayOfFormatOneStillRecurs) {
  const std::string file = LOCKSTEP_SOURCE_DIR "/tests/stored/replay-1.json";
  const Ran ran = lockstep({"replay", file});
  EXPECT_EQ(ran.status, 1) << ran.err;
  EXPECT_THAT(ran.out, HasSubstr(json::parse(read_text_file(file))["summary"].get<std::string>()));
  EXPECT_THAT(ran.out, Not(HasSubstr("No longer applies")));
}

TEST_F(StoredFormats, AReportOfFormatOneStillOpens) {
  write("old/report.json", read_text_file(LOCKSTEP_SOURCE_DIR "/tests/stored/report-1.json"));
  const Ran ran = lockstep({"report", "old", "--verbose"});
  EXPECT_EQ(ran.status, 0) << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("lock/get-then-del  lease-exclusion VIOLATED"));
}

}  // namespace
}  // namespace lockstep::testing
