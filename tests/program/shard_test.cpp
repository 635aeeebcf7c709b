#include "program/program.hpp"

namespace lockstep::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

class Shards : public ProgramTest {
 protected:
  Ran run(const std::string& out, const Words& flags, const Words& environment = {}) {
    Words words = {"run", "demo", "--trials", trials_, "--out", out};
    words.insert(words.end(), flags.begin(), flags.end());
    Words clean = {
        "CI_NODE_INDEX=", "JOB_COMPLETION_INDEX=", "CIRCLE_NODE_INDEX=", "BUILDKITE_PARALLEL_JOB="};
    clean.insert(clean.end(), environment.begin(), environment.end());
    return finish(start(words, clean));
  }

  void pass(const std::string& out, Words flags, const Words& environment = {}) {
    flags.insert(flags.end(), {"--recipe", "lock/set-nx"});
    const Ran ran = run(out, flags, environment);
    EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  }

  static void expect_refused(const Ran& ran, const std::string& cause) {
    EXPECT_EQ(ran.status, 2) << cause;
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }

  // Without what depends on the machine's speed, or on how many servers there were.
  [[nodiscard]] json essence(const std::string& out) const {
    json whole = report(out);
    for (json& each : whole["runs"]) {
      for (const char* field : {"seconds", "commands_per_s", "determinism"}) each.erase(field);
    }
    return whole;
  }

  std::string trials_ = "30";
};

TEST_F(Shards, MergeToTheVeryReportOfTheUnshardedRun) {
  trials_ = "200";
  const Words gate = {"--set", "gates.latency.acquire.p90=1ms"};
  EXPECT_EQ(run("whole", gate).status, 1);
  for (const std::string index : {"1", "2", "3"}) {
    EXPECT_EQ(run(index, {"--shard", index + "/3", gate[0], gate[1]}).status, 1);
  }
  // As a formatter would leave it, with its keys sorted.
  write("2/report.json", report("2").dump());
  const Ran merged = lockstep({"merge", "3", "1", "2", "--out", "merged"});
  EXPECT_EQ(merged.status, 1) << merged.err;
  EXPECT_EQ(essence("merged"), essence("whole"));

  const std::string replay = report("merged")["runs"][0]["checks"]["lease-exclusion"]["witness"]["replay"];
  EXPECT_EQ(read("merged/" + replay), read("whole/" + replay));
}

TEST_F(Shards, LeaveAnExpectedViolationToTheMerge) {
  write("s.toml", "workload = 'lock'\nrecipes = 'lock/set-nx'\nexpect = { 'lock/set-nx' = ['progress'] }");
  for (const std::string index : {"1", "2", "3"}) {
    const Ran ran = lockstep({"run", "s.toml", "--trials", "2", "--shard", index + "/3", "--out", index});
    EXPECT_EQ(ran.status, 3) << ran.out << ran.err;
  }
  EXPECT_EQ(lockstep({"merge", "1", "2", "3"}).status, 1);
}

TEST_F(Shards, AreRefusedIfMissingRepeatedForeignOrDamaged) {
  pass("one", {"--shard", "1/2"});
  pass("two", {"--shard", "2/2"});
  pass("seed", {"--shard", "2/2", "--seed", "9"});
  pass("third", {"--shard", "2/3"});
  pass("whole", {});
  expect_refused(lockstep({"merge", "one"}), "missing: 2/2");
  expect_refused(lockstep({"merge", "one", "two", "one"}), "are both shard 1/2");
  expect_refused(lockstep({"merge", "one", "seed"}), "seed/report.json are shards of different runs");
  expect_refused(lockstep({"merge", "one", "third"}), "of 2 and of 3");
  expect_refused(lockstep({"merge", "one", "whole"}), "whole/report.json: this is no shard");
  expect_refused(lockstep({"merge", "one", "nowhere"}), "nowhere");
  expect_refused(lockstep({"merge", "one", "two", "--out", "two"}), "that is a shard's folder");

  json edited = report("two");
  edited["runs"][0]["trials"] = 1000;
  write("two/report.json", edited.dump());
  expect_refused(lockstep({"merge", "one", "two"}),
                 "two/report.json: this is no report.json of lockstep, or a damaged one");
}

TEST_F(Shards, TakeTheirIndexFromTheCiEngine) {
  for (const char* second :
       {"CI_NODE_INDEX=2", "JOB_COMPLETION_INDEX=1", "CIRCLE_NODE_INDEX=1", "BUILDKITE_PARALLEL_JOB=1"}) {
    pass("auto", {"--shard", "auto/3"}, {second});
    EXPECT_EQ(report("auto")["shard"]["index"], 2) << second;
    std::filesystem::remove_all(folder() / "auto");
  }
  expect_refused(run("auto", {"--shard", "auto/3"}), "none of CI_NODE_INDEX");
  expect_refused(run("auto", {"--shard", "auto/3"}, {"CI_NODE_INDEX=0"}), "must be from 1 to 3");
  expect_refused(run("auto", {"--shard", "auto/3"}, {"CIRCLE_NODE_INDEX=3"}), "must be from 0 to 2");
  expect_refused(run("auto", {"--shard", "0/3"}), "I from 1 to N");
  expect_refused(run("auto", {"--shard", "1/3", "--mode", "live"}), "runs live");
  expect_refused(run("auto", {"--shard", "1/3", "--fail-fast"}), "cannot go with --fail-fast");
}

}  // namespace
}  // namespace lockstep::testing
