// Servers, signals and terminals.
#include <csignal>
#include <fstream>
#include <sstream>

#include <fcntl.h>
#include <unistd.h>

#include "program/scenario_fixture.hpp"
#include "support/eventually.hpp"

namespace lockstep::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

// An orphan stays a zombie where nothing reaps it.
bool has_ended(pid_t process) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), status);
  return status.empty() || status.find(") Z") != std::string::npos;
}

class LongRun : public WorldTest {
 protected:
  // Returns once the clients are at work.
  pid_t start_long_run() {
    write("server",
          "#!/bin/sh\necho $PPID $$ >> " + (folder() / "pids").string() + "\nexec redis-server \"$@\"");
    fs::permissions(folder() / "server", fs::perms::owner_all);
    fs::create_directory(folder() / "tmp");
    write_lock(
        "if lock.token == 't5' then print('at work') end\n"
        "return c:call('SET', lock.key, lock.token, 'NX', 'PX', lock.ttl_ms)");
    write("test.toml", mine + sized(1'000'000, 1, "10m"));
    const pid_t process = start({"run", "test.toml", "--jobs", "1", "--server", "./server"},
                                {"TMPDIR=" + (folder() / "tmp").string()});
    // In `sim` the dry run prints it too, and its server is gone a moment later.
    const int lines = GetParam() == std::string("sim") ? 100 : 1;
    EXPECT_TRUE(eventually([&] {
      const std::string printed = read(".stderr");
      return printed.find("at work") != std::string::npos && std::ranges::count(printed, '\n') >= lines;
    }));
    EXPECT_FALSE(fs::is_empty(folder() / "tmp"));
    return process;
  }

  // Each server's parent, then the server.
  [[nodiscard]] std::vector<pid_t> children() const {
    std::istringstream numbers(read("pids"));
    return {std::istream_iterator<pid_t>(numbers), {}};
  }

  void expect_nothing_left() const {
    EXPECT_TRUE(eventually([&] { return std::ranges::all_of(children(), has_ended); }));
    EXPECT_TRUE(eventually([&] { return fs::is_empty(folder() / "tmp"); }));
  }
};

INSTANTIATE_TEST_SUITE_P(Worlds, LongRun, worlds, world_name);

TEST_P(LongRun, ASignalLeavesNoProcessOrFolder) {
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    const pid_t process = start_long_run();
    kill(process, signal);
    EXPECT_EQ(finish(process).status, 128 + signal);
    expect_nothing_left();
  }
}

TEST_P(LongRun, TheHistoryOfAnInterruptedRunDoesNotPass) {
  const pid_t process = start_long_run();
  kill(process, SIGINT);
  EXPECT_EQ(finish(process).status, 128 + SIGINT);
  const std::string history = "lockstep-out/" + first_run()["history"].get<std::string>();
  const Ran again = lockstep({"check", history, "--require", "no-unexplained-error", "--out", "again"});
  EXPECT_EQ(again.status, 3) << again.out << again.err;
  EXPECT_EQ(report("again")["runs"][0]["interrupted"], true);
}

TEST_P(LongRun, ADyingServerIsTheEnvironmentsFault) {
  const pid_t process = start_long_run();
  kill(children().back(), SIGKILL);
  const Ran ran = finish(process);
  EXPECT_EQ(ran.status, 4);
  EXPECT_THAT(ran.err, HasSubstr("memory"));
  EXPECT_THAT(ran.err, Not(HasSubstr("internal error")));
  expect_nothing_left();
}

class Environment : public ScenarioTest {
 protected:
  // What the demo shows on a terminal.
  std::string on_a_terminal(const std::string& no_color) {
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    EXPECT_EQ(unlockpt(terminal), 0);
    fs::remove(folder() / ".stdout");
    fs::create_symlink(ptsname(terminal), folder() / ".stdout");
    const pid_t process = start({"run", "demo", "--recipe", "lock/set-nx", "--trials", "20"},
                                {"TERM=xterm", "NO_COLOR=" + no_color});
    std::string shown;
    for (char byte = 0; ::read(terminal, &byte, 1) == 1;) shown += byte;
    close(terminal);
    fs::remove(folder() / ".stdout");
    write(".stdout", "");
    EXPECT_EQ(finish(process).status, 0);
    EXPECT_THAT(shown, HasSubstr("lock/set-nx"));
    return shown;
  }
};

TEST_F(Environment, ColourNeedsATerminalAndNoObjection) {
  EXPECT_THAT(on_a_terminal(""), HasSubstr("\x1b["));
  EXPECT_THAT(on_a_terminal("1"), Not(HasSubstr("\x1b")));
  const Ran piped = lockstep({"run", "demo", "--trials", "5", "--verbose"});
  EXPECT_THAT(piped.err, HasSubstr("lock/set-nx"));
  EXPECT_EQ((piped.out + piped.err).find_first_of("\x1b\r"), std::string::npos);
}

TEST_F(Environment, AMissingServerComesWithAdvice) {
  const Ran ran = run(set_nx, {"--server", "no-such-server"});
  EXPECT_EQ(ran.status, 4);
  EXPECT_THAT(ran.err, HasSubstr("no-such-server"));
  EXPECT_THAT(ran.err, HasSubstr("--server"));
}

TEST_F(Environment, SeveralServersMakeAMatrix) {
  write("other", "#!/bin/sh\ntouch " + (folder() / "started").string() + "\nexec redis-server \"$@\"");
  fs::permissions(folder() / "other", fs::perms::owner_all);
  EXPECT_EQ(run(set_nx + "trials = 10", {"--server", "redis-server", "--server", "./other"}).status, 0);
  const nlohmann::json runs = report()["runs"];
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_TRUE(fs::exists(folder() / "started"));
  EXPECT_EQ(runs[0]["digest"], runs[1]["digest"]);
  EXPECT_NE(runs[0]["history"], runs[1]["history"]);
}

TEST_F(Environment, AnUnknownNameInAScenarioIsRefusedWithItsLine) {
  const std::map<std::string, std::string> fixes = {
      {set_nx + "trails = 5", "trials"},
      {set_nx + "faults = 'gc-paus'", "gc-pause"},
      {set_nx + "require = 'progres'", "progress"},
      {set_nx + "lock.ttl = 30", "unit"},
      {"\nworkload = 'lock'\nrecipes = 'lock/setnx'", "lock/set-nx"}};
  for (const auto& [scenario, fix] : fixes) {
    const Ran ran = run(scenario);
    EXPECT_EQ(ran.status, 2) << scenario;
    EXPECT_THAT(ran.err, HasSubstr("test.toml:3: "));
    EXPECT_THAT(ran.err, HasSubstr(fix));
  }
}

}  // namespace
}  // namespace lockstep::testing
