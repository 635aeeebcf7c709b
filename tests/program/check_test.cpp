#include <sstream>

#include "program/scenario_fixture.hpp"
#include "support/jepsen_histories.hpp"

namespace lockstep::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

const std::filesystem::path sources = LOCKSTEP_SOURCE_DIR;

class Check : public ScenarioTest {
 protected:
  Ran check_text(const std::string& text, Words flags = {}) {
    write("given", text);
    flags.insert(flags.begin(), {"check", "given", "--out", "again"});
    return lockstep(flags);
  }
  [[nodiscard]] std::string kept() const {
    return read("lockstep-out/" + first_run()["history"].get<std::string>());
  }
  [[nodiscard]] json checked() const { return report("again")["runs"][0]; }

  // Less what only the run can know: its real time, its reruns, and its shrunk witnesses.
  static json comparable(json run) {
    for (const char* field : {"seconds", "commands_per_s", "history", "determinism", "notes"})
      run.erase(field);
    if (run["mode"] == "live") return run;
    for (json& check : run["checks"])
      check["witness"] = check.value("witness", json::object()).value("trial", -1);
    return run;
  }

  void expect_the_runs_report(const std::string& scenario, int status) {
    ASSERT_EQ(run(scenario).status, status);
    const Ran again = check_text(kept());
    EXPECT_EQ(again.status, status) << again.out << again.err;
    EXPECT_EQ(json::diff(comparable(first_run()), comparable(checked())), json::array());
  }
};

const std::string paused = "trials = 60\nfaults = ['gc-pause', 'connection-kill']\n";
const std::string blind = "workload = 'lock'\nrecipes = 'lock/blind-del'\n" + paused;

TEST_F(Check, GivesTheReportOfASimRunOfWhichFewTrialsAreKept) {
  expect_the_runs_report(set_nx + paused, 0);
  EXPECT_THAT(checked()["notes"].dump(), HasSubstr("of 60 trials; the others count as the run found them"));
  expect_the_runs_report(blind, 1);
  expect_the_runs_report(blind + "[expect]\n'lock/blind-del' = ['lease-exclusion']", 0);
  expect_the_runs_report(
      set_nx + paused + "require = 'mutual-exclusion'\n[tolerate]\nmutual-exclusion = 'gc-pause'", 0);
  expect_the_runs_report(set_nx + "trials = 9\nfaults = ['gc-pause', {name = 'gc-pause', command = 'PING'}]",
                         3);
}

TEST_F(Check, GivesTheReportOfALiveRunWithItsGates) {
  const std::string live =
      "workload = 'register'\nmode = 'live'\nduration = '1ms'\nmin_iterations = 1000\nclients = 8\n";
  expect_the_runs_report(live + "recipes = 'register/get-then-set'\nthink = '0ms'", 1);
  expect_the_runs_report(live + "recipes = 'register/lua-cas'\n[gates]\nmin_throughput = 100000000", 1);
}

TEST_F(Check, RequireAsksForOtherChecks) {
  ASSERT_EQ(run(set_nx + paused).status, 0);
  EXPECT_EQ(check_text(kept(), {"--require", "mutual-exclusion,progress"}).status, 1);
  EXPECT_EQ(check_text(kept(), {"--require", "fence-order"}).status, 3);
  EXPECT_THAT(check_text(kept(), {"--require", "linearizable"}).err,
              HasSubstr("not a check of the lock workload"));
  EXPECT_THAT(check_text(kept(), {"--model", "mutex"}).err, HasSubstr("leave out --model"));
}

TEST_F(Check, AHistoryThatIsCutOffCannotPass) {
  for (const std::string& scenario :
       {set_nx + paused, blind + "[expect]\n'lock/blind-del' = ['lease-exclusion']"}) {
    ASSERT_EQ(run(scenario).status, 0);
    const std::string whole = kept();
    const std::size_t last_line = whole.rfind('\n', whole.size() - 2) + 1;
    for (const std::size_t size :
         {whole.size() - 9, last_line, whole.rfind("{\"format\""), whole.size() / 2, 20UL}) {
      const Ran ran = check_text(whole.substr(0, size));
      EXPECT_EQ(ran.status, 3) << size;
      EXPECT_THAT(ran.out, HasSubstr("cut off"));
    }
  }
  ASSERT_EQ(run(blind, {"--history", "all"}).status, 1);
  const Ran ran = check_text(kept().substr(0, kept().size() - 5));
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.out, HasSubstr("the zstd data is cut off"));
  EXPECT_EQ(check_text("").status, 3);
}

TEST_F(Check, JudgesEachOfSeveralRuns) {
  EXPECT_EQ(run(set_nx + paused).status, 0);
  const std::string first = kept();
  EXPECT_EQ(run(blind).status, 1);
  EXPECT_EQ(check_text(first + kept()).status, 1);
  EXPECT_EQ(checked()["verdict"], "pass");
  EXPECT_EQ(report("again")["runs"].size(), 2U);
}

TEST_F(Check, TakesJoinedShardsForOneRun) {
  write("s.toml", set_nx + paused);
  Words merge = {"merge"};
  for (int shard = 1; shard <= 6; ++shard) {
    merge.push_back(fmt::format("shard{}", shard));
    const Ran ran = lockstep({"run", "s.toml", "--shard", fmt::format("{}/6", shard), "--out", merge.back()});
    EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  }
  ASSERT_EQ(lockstep(merge).status, 0);
  EXPECT_EQ(check_text(kept()).status, 0);
  EXPECT_EQ(json::diff(comparable(first_run()), comparable(checked())), json::array());
}

TEST_F(Check, OpensAStoredHistoryWithASummary) {
  EXPECT_EQ(check_text(read_text_file(sources / "tests/stored/history-1.jsonl")).status, 0);
  EXPECT_EQ(checked()["trials"], 40);
}

// The lines of the example in docs/history.md of what another program may write.
std::string documented_history() {
  const std::string page = read_text_file(sources / "docs/history.md");
  std::istringstream lines(page.substr(page.find("## Writing one from another program")));
  std::string history;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("{ ")) history += line + "\n";
  }
  return history;
}

TEST_F(Check, JudgesWhatAnotherProgramWritesByTheDocs) {
  std::string history = documented_history();
  EXPECT_EQ(check_text(history).status, 0);
  EXPECT_THAT(check_text(history.substr(0, history.rfind("{ \"time"))).out, HasSubstr("may be cut off"));
  EXPECT_THAT(check_text(history + "{\"time\":\n").err, HasSubstr("given:7: the line is cut off"));
  history.replace(history.find("\"result\": 7"), 11, "\"result\": 8");
  EXPECT_EQ(check_text(history).status, 1);
}

const Words as_register = {"--model", "cas-register"};

TEST_F(Check, ShowsAViolationInAJepsenHistoryInEveryForm) {
  const Ran ran = check_text(
      "0 :invoke :write 1\n0 :ok :write 1\n1 :invoke :read nil\n0 :invoke :write 2\n1 :ok :read \"<b>\"\n",
      as_register);
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.out, HasSubstr("Possible while it ran: 1, 2.\n"));
  EXPECT_THAT(ran.out, ::testing::ContainsRegex("line 4 +process 0 +write 2 +unknown"));
  const json lanes = checked()["checks"]["linearizable"]["witness"]["picture"]["lanes"];
  EXPECT_EQ(lanes[1]["spans"][0]["culprit"], true);
  EXPECT_EQ(lanes[1]["spans"][1]["label"], "possible: 1, 2");
  for (const char* file : {"again/junit.xml", "again/summary.md", "again/report.html"})
    EXPECT_THAT(read(file), HasSubstr("fits no order"));
  EXPECT_EQ(lockstep({"report", "again"}).out, ran.out);
}

TEST_F(Check, AJepsenHistoryPassesOnlyIfItIsWholeAndDecided) {
  const std::string history = Generator({.calls = 20'000}).edn;
  EXPECT_EQ(check_text(history, as_register).status, 0);
  EXPECT_THAT(check_text(history).err, HasSubstr("pass --model"));
  for (const std::string& text : {history.substr(0, history.size() - 4), std::string(), std::string("[]")})
    EXPECT_EQ(check_text(text, as_register).status, 3);

  const std::string only_a_write =
      "{:process 0 :type :invoke :f :write :value 1}\n{:process 0 :type :ok :f :write :value 1}\n";
  EXPECT_EQ(check_text(only_a_write, as_register).status, 3);

  const Ran late = check_text(history, {"--model", "cas-register", "--time-limit", "1ms"});
  EXPECT_EQ(late.status, 3);
  EXPECT_THAT(late.out, HasSubstr("the time limit of 1ms ran out"));
  const Ran large =
      check_text(Generator({.calls = 200'000}).edn, {"--model", "cas-register", "--memory-limit", "1MiB"});
  EXPECT_EQ(large.status, 3);
  EXPECT_THAT(large.out, HasSubstr("the memory limit of 1 MiB ran out"));
  EXPECT_EQ(checked()["checks"]["linearizable"]["result"], "unknown");
}

TEST_F(Check, FlagsSayHowAJepsenModelStarts) {
  const std::string register_read = "0 :invoke :read nil\n0 :ok :read -1\n";
  const std::string bank_read = "0 :invoke :read nil\n0 :ok :read {0 7}\n";
  EXPECT_EQ(check_text(register_read, {"--model", "cas-register", "--initial-value", "-1"}).status, 0);
  EXPECT_EQ(check_text(register_read, {"--model", "cas-register", "--initial-value", "\"-1\""}).status, 1);
  EXPECT_EQ(check_text(bank_read, {"--model", "bank", "--total-amount", "7"}).status, 0);
  EXPECT_EQ(check_text(bank_read, {"--model", "bank", "--total-amount", "8"}).status, 1);
  for (const auto& [flags, cause] : std::vector<std::pair<Words, std::string>>{
           {{"--model", "cas-register", "--initial-value", "text"}, "write one value in EDN"},
           {{"--model", "cas-register", "--initial-value", "1 2"}, "write one value in EDN"},
           {{"--model", "mutex", "--initial-value", "0"}, "only for --model cas-register"},
           {{"--initial-value", "0"}, "only for --model cas-register"},
           {{"--model", "cas-register", "--total-amount", "7"}, "only for --model bank"},
           {{"--model", "bank", "--total-amount", "7.5"}, "write a whole number"}}) {
    const Ran ran = check_text(register_read, flags);
    EXPECT_EQ(ran.status, 2);
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }
}

// A zstd frame without an end, of lines of 128 Ki times the filler.
std::string bomb_of(char filler) {
  std::string bomb("\x28\xb5\x2f\xfd\x00\x38", 6);
  for (int line = 0; line < 50'000; ++line)
    bomb += std::string("\x02\x00\x10", 3) + filler + std::string("\x08\x00\x00\n", 4);
  return bomb;
}

TEST_F(Check, RefusesZstdDataThatUnpacksWithoutEnd) {
  EXPECT_THAT(check_text(bomb_of(' '), as_register).err, HasSubstr("an entry is longer than 16 MiB"));
  EXPECT_THAT(check_text(bomb_of(' ')).err, HasSubstr("unpacks to more than 256 MiB"));
  EXPECT_THAT(check_text(bomb_of('\n')).err, HasSubstr("more than 65536 blank lines in a row"));
}

}  // namespace
}  // namespace lockstep::testing
