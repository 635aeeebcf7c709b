#include "program/program.hpp"

namespace lockstep::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

class Gates : public ProgramTest {
 protected:
  [[nodiscard]] int run(const std::string& rest, const Words& flags = {}) {
    write("s.toml", "workload = 'lock'\nrecipes = './mine.lua'\ntrials = 30\nduration = '500ms'\n" + rest);
    Words words = {"run", "s.toml"};
    words.insert(words.end(), flags.begin(), flags.end());
    ran_ = lockstep(words);
    return ran_.status;
  }

  // `flag` is NX for a sound lock, and GET for one that never refuses.
  void write_lock(const std::string& before = "", const std::string& flag = "NX") const {
    write("mine.lua", "return { workload = 'lock', acquire = function(c, lock) " + before +
                          " local reply = c:call('SET', lock.key, lock.token, '" + flag +
                          "', 'PX', lock.ttl_ms) return reply or " + (flag == "NX" ? "false" : "true") +
                          R"( end,
      release = function(c, lock)
        c:eval("if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end", { lock.key }, { lock.token })
      end })");
  }

  void SetUp() override { write_lock(); }
  [[nodiscard]] json gate(const std::string& name) const {
    return report()["runs"][0]["gates"][name]["result"];
  }
  [[nodiscard]] json change(const std::string& name) const {
    return report()["runs"][0]["checks"][name]["change"];
  }

  Ran ran_;
};

TEST_F(Gates, HoldLatencyAndUnknownOutcomesToTheirBounds) {
  write_lock("c:sleep(40)");
  EXPECT_EQ(run("gates.latency.acquire.p50 = '60ms'\ngates.max_unknown_share = 0"), 0)
      << ran_.out << ran_.err;
  EXPECT_EQ(gate("latency.acquire.p50"), "held");
  EXPECT_EQ(run("gates.latency.acquire.p50 = '39ms'"), 1);
  EXPECT_THAT(ran_.out, HasSubstr("of virtual time, where at most 39ms is allowed"));
  EXPECT_EQ(run("faults = 'connection-kill'\ngates.max_unknown_share = 0.001"), 1);
  EXPECT_EQ(gate("max_unknown_share"), "violated");
}

TEST_F(Gates, WithoutSamplesAreInconclusive) {
  EXPECT_EQ(run("gates.latency.extend.p99 = '1s'"), 3);
  EXPECT_EQ(gate("latency.extend.p99"), "unknown");
  EXPECT_EQ(run("gates.min_throughput = 1"), 3);
  EXPECT_THAT(ran_.out, HasSubstr("--mode live"));
}

TEST_F(Gates, HoldThroughputAndFairnessInRealTime) {
  EXPECT_EQ(run("mode = 'live'\nmin_iterations = 400\ngates = { min_throughput = 1, min_fairness = 0.12 }"),
            0)
      << ran_.out << ran_.err;
  write_lock("if c.id > 1 and c.id <= 8 then return false end");
  EXPECT_EQ(run("mode = 'live'\nmin_iterations = 400\ngates = { min_throughput = 1e9, min_fairness = 0.2 }"),
            1);
  EXPECT_EQ(gate("min_throughput"), "violated");
  EXPECT_EQ(gate("min_fairness"), "violated");
}

TEST_F(Gates, RefuseWhatCannotBeMeant) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"gates.min_througput = 5", "did you mean \"min_throughput\""},
           {"gates.latency.aquire.p99 = '1s'", "did you mean \"acquire\""},
           {"gates.latency.acquire.p99 = 5", "unit"},
           {"gates.max_unknown_share = 5", "below 1"}}) {
    EXPECT_EQ(run(line), 2) << line;
    EXPECT_THAT(ran_.err, HasSubstr("s.toml:5: "));
    EXPECT_THAT(ran_.err, HasSubstr(cause));
  }
}

using Baselines = Gates;

TEST_F(Baselines, FailOnlyOnWhatIsNew) {
  EXPECT_EQ(run("", {"--out", "sound"}), 0);
  write_lock("", "GET");
  EXPECT_EQ(run("", {"--out", "broken"}), 1);

  EXPECT_EQ(run("", {"--baseline", "sound/report.json"}), 1);
  EXPECT_EQ(change("lease-exclusion"), "new");
  EXPECT_EQ(run("", {"--baseline", "broken"}), 0) << ran_.out;
  EXPECT_EQ(change("lease-exclusion"), "unchanged");
  EXPECT_THAT(ran_.out, HasSubstr("lease-exclusion, allowed by --baseline"));
  EXPECT_EQ(run("", {"--baseline", "broken", "--recipe", "lock/plain-set"}), 1);
  EXPECT_THAT(ran_.out, HasSubstr("the baseline has no run of this"));

  write_lock();
  EXPECT_EQ(run("", {"--baseline", "broken"}), 0);
  EXPECT_EQ(change("lease-exclusion"), "mended");
}

TEST_F(Baselines, WithFewerTrialsGetANote) {
  ASSERT_EQ(run("", {"--out", "sound"}), 0);
  write_lock("", "GET");
  EXPECT_EQ(run("", {"--baseline", "sound", "--trials", "40", "--fail-fast"}), 1);
  EXPECT_THAT(ran_.out, HasSubstr("the baseline ran only 30 trials"));
  EXPECT_EQ(run("", {"--baseline", "sound", "--fail-fast"}), 1);
  EXPECT_THAT(ran_.out, ::testing::Not(HasSubstr("the baseline ran only")));
}

TEST_F(Baselines, AreNotCutShortByAKnownViolation) {
  write_lock("", "GET");
  ASSERT_EQ(run("", {"--out", "broken"}), 1);
  EXPECT_EQ(run("", {"--baseline", "broken", "--fail-fast"}), 0);
  EXPECT_EQ(report()["runs"][0]["trials"], 30);
}

TEST_F(Baselines, RefuseScenariosThatTheyCannotTellApart) {
  ASSERT_EQ(run("", {"--out", "once"}), 0);
  ASSERT_EQ(run("", {"s.toml", "--out", "twice"}), 0);
  EXPECT_EQ(run("", {"--baseline", "twice"}), 2);
  EXPECT_THAT(ran_.err, HasSubstr("cannot tell apart"));
  EXPECT_EQ(run("", {"s.toml", "--baseline", "once"}), 2);
}

TEST_F(Baselines, ForgiveAMedianThatLeapsToWhereManyCallsWere) {
  write_lock("if math.random(10) <= 3 then c:sleep(100) end");
  ASSERT_EQ(run("", {"--out", "before"}), 0);
  write_lock("if math.random(10) <= 7 then c:sleep(90) end");
  EXPECT_EQ(run("", {"--baseline", "before"}), 0) << ran_.out;
}

TEST_F(Baselines, FailOnASlowdownPastTheMargin) {
  write_lock("c:sleep(20)");
  ASSERT_EQ(run("", {"--out", "before"}), 0);
  write_lock("c:sleep(30)");
  EXPECT_EQ(run("", {"--baseline", "before"}), 0);
  EXPECT_EQ(run("", {"--baseline", "before", "--margin", "25%"}), 1);
  EXPECT_EQ(gate("baseline.latency.acquire.p50"), "violated");
  EXPECT_EQ(run("", {"--baseline", "before", "--margin", "0.25"}), 2);
}

TEST_F(Baselines, ThatAreDamagedAreNamedBeforeTheRun) {
  ASSERT_EQ(run("", {"--out", "before"}), 0);
  const std::string whole = read("before/report.json");
  json newer = json::parse(whole);
  newer["format"] = 2;
  for (const std::string& content : {whole.substr(0, whole.size() / 2), newer.dump(), std::string("[]"),
                                     std::string(R"({"format":1,"runs":[{}]})")}) {
    write("old.json", content);
    EXPECT_EQ(run("", {"--baseline", "old.json"}), 2);
    EXPECT_THAT(ran_.err, HasSubstr("old.json: "));
  }
  EXPECT_FALSE(std::filesystem::exists(folder() / "lockstep-out"));
}

using Forms = Gates;

TEST_F(Forms, AreDrawnAgainFromTheSavedReport) {
  write_lock(R"(if math.random(9) == 1 then return false, "</script>]]>\255\27[0m" end)", "GET");
  EXPECT_EQ(run("lock.key = '<b>&|`'\ngates.latency.acquire.max = '1us'"), 1);
  std::map<std::string, std::string> forms;
  for (const char* name : {"lockstep-out/report.html", "lockstep-out/junit.xml", "lockstep-out/summary.md"}) {
    forms[name] = read(name);
    std::filesystem::remove(folder() / name);
  }
  const Ran again = lockstep({"report", "lockstep-out"});
  EXPECT_EQ(again.status, 0) << again.err;
  EXPECT_EQ(again.out, ran_.out);
  EXPECT_EQ(again.out.find('\x1b'), std::string::npos);
  for (const auto& [name, content] : forms) EXPECT_EQ(read(name), content) << name;
}

TEST_F(Forms, TheSummaryIsAppendedForGitHubWithinItsLimit) {
  ASSERT_EQ(run(""), 0);
  const auto with_summary = [&] { return finish(start({"run", "s.toml"}, {"GITHUB_STEP_SUMMARY=step.md"})); };
  write("step.md", "earlier");
  EXPECT_EQ(with_summary().status, 0);
  EXPECT_EQ(read("step.md"), "earlier\n" + read("lockstep-out/summary.md"));

  constexpr std::size_t limit = std::size_t{1} << 20U;
  for (const std::size_t room : {0, 30, 400}) {
    write("step.md", std::string(limit - room, 'x'));
    EXPECT_EQ(with_summary().status, 0);
    EXPECT_LE(read("step.md").size(), limit);
  }
}

TEST_F(Forms, AnUnwritableFolderIsFoundFirstAndOthersFilesStay) {
  write("taken", "a file");
  EXPECT_EQ(run("", {"--out", "taken/out", "--trials", "1000000000"}), 2);
  EXPECT_THAT(ran_.err, HasSubstr("--out: cannot write into taken/out"));
  write("lockstep-out/replays/notes.txt", "mine");
  EXPECT_EQ(run(""), 0);
  EXPECT_EQ(read("lockstep-out/replays/notes.txt"), "mine");
}

}  // namespace
}  // namespace lockstep::testing
