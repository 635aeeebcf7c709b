#include <fmt/format.h>

#include "jepsen/checked.hpp"

namespace lockstep::jepsen {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

// Each takes the level, the logger and the message.
constexpr auto log_patterns = name_list(
    "2026-01-31 10:00:00,000{{GMT}}\t{}\t[jepsen worker 0] {}: {}\n", "{}\t[jepsen worker 0] {}: {}\r\n",
    "{} [2017-01-31 10:00:00,000] jepsen worker 0 - {} {}\n", "{}  {} - {}\n");

struct WrittenLog {
  void say(std::string_view logger, std::string_view message, std::string_view level = "INFO") {
    text += fmt::format(fmt::runtime(pattern), level, logger, message);
  }

  std::string_view pattern = log_patterns[0];
  std::string text;
};

// Process 1 crashes in a write of 2, for which Jepsen logs no completion. The last read returns `seen`.
std::string whole_log(std::string_view pattern, std::string_view logger, std::string_view seen) {
  WrittenLog log{pattern};
  log.say("jepsen.core", "Command line:\nlein run test --time-limit 10");
  log.say("jepsen.core",
          "Running test:\n{:concurrency 5\n :generator\n (jepsen.util/x\n  {:type :invoke, :f :read})\n\n}");
  log.say("jepsen.util", "Waiting for port 6379 ...");
  log.say(logger, "0\t:invoke\t:write\t1");
  log.say("my.client", "sending {:process 0, :type :invoke, :f :write, :value 1}");
  log.say(logger, "0\t:ok\t:write\t1");
  log.say(logger, ":nemesis\t:info\t:start\t[:isolated {\"n1\" #{\"n2\"}}]");
  log.say(logger, "1\t:invoke\t:write\t2");
  log.say("jepsen.generator.interpreter",
          "Process 1 crashed\njava.io.IOException: lost\n\tat jepsen.util$timeout.invoke(util.clj:1)\n\t... "
          "3 more",
          "WARN");
  log.say(logger, "2\t:invoke\t:write\t3");
  log.say(logger, "2\t:fail\t:write\t3\tERROR: no leader\n  Detail: 3 nodes\n503 Unavailable");
  log.say("jepsen.print", "{:type :ok,\n :f :read}");
  log.say(logger, "0\t:invoke\t:read\tnil");
  log.say(logger, fmt::format("0\t:ok\t:read\t{}", seen));
  log.say("jepsen.core", "Run complete, writing");
  log.say("jepsen.core", "{:ok-count 2,\n :op {:process 0,\n  :type :ok}}\n0\t:ok\t:read\t9\n");
  return log.text + "Everything looks good!";
}

TEST(JepsenLog, AWholeLogGivesItsOperationsAndNothingElse) {
  for (const std::string_view pattern : log_patterns) {
    for (const char* logger : {"jepsen.util", "jepsen.print"}) {
      const std::string log = whole_log(pattern, logger, "2");
      const Loaded loaded(log);
      EXPECT_EQ(loaded.history.calls.size(), 4) << log;
      EXPECT_EQ(loaded.history.cut_off, "");
      EXPECT_EQ(checked(log).answer, linear::Answer::linearizable);
      EXPECT_THAT(checked(whole_log(pattern, logger, "3")).summary, HasSubstr("read of 3 (line 26 to 27)"));
    }
  }
}

TEST(JepsenLog, ADamagedOperationIsRefusedWhateverComesBeforeIt) {
  const std::string header = "2026-01-31 10:00:00,000{GMT}\tINFO\t[jepsen worker 0] ";
  const std::string logged = header + "jepsen.print: ";
  const std::string whole = logged + "0\t:ok\t:read\t1";
  std::vector<std::string> damaged = {logged + "0\t:okk\t:read\t1",
                                      logged + "O\t:ok\t:read\t1",
                                      logged + ":ok :read 1",
                                      logged + "0 ok read 1",
                                      logged + "0\t:ok\t:read\t[1",
                                      header + "jepsen.prnt: 0\t:ok\t:read\t1",
                                      header + "jepsen.prnt: 0 :ok :read 1",
                                      header + "0\t:ok\t:read\t1",
                                      logged + "1\t:invoke\t:read\tnil" + whole};
  for (std::size_t size = header.find('\t') + 1; size < whole.size(); ++size)
    damaged.push_back(whole.substr(0, size));
  const std::string invoked = logged + "0\t:invoke\t:read\tnil\n";
  for (const std::string& before :
       {logged + "2\t:invoke\t:read\tnil\n", logged + ":nemesis\t:info\t:stop\tnil\n",
        header + "jepsen.db: starting\n"}) {
    for (const std::string& line : damaged)
      EXPECT_THAT(complaint(invoked + before + line + "\n"), StartsWith("h:3: ")) << line;
  }
  EXPECT_THAT(complaint(invoked + header + "jepsen.db: starting\n0\t:ok\t:read\t1\n"), StartsWith("h:3: "));
  EXPECT_THAT(complaint(invoked + "read\t1\n"), StartsWith("h:2: "));
}

TEST(JepsenLog, ConsoleTextIsSkippedOnlyBeforeAHeader) {
  const std::string console = "\nCompiling jepsen.redis\nPicked up JAVA_TOOL_OPTIONS: -Xmx4g\n";
  EXPECT_EQ(Loaded(console + whole_log(log_patterns[0], "jepsen.print", "2")).history.calls.size(), 4);
  EXPECT_THAT(complaint(console), StartsWith("h:2: "));
  EXPECT_THAT(complaint(console + "0\t:invoke\t:read\tnil\n"), StartsWith("h:2: "));
}

TEST(JepsenLog, ALogOfTwoTestsIsRefused) {
  const std::string one = whole_log(log_patterns[1], "jepsen.print", "2") + "\n";
  EXPECT_THAT(complaint(one + one), HasSubstr("comes after the end of the test"));
}

}  // namespace
}  // namespace lockstep::jepsen
