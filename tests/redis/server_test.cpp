#include "redis/managed/server.hpp"

#include <csignal>
#include <future>
#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "redis/transport/socket.hpp"
#include "support/eventually.hpp"
#include "support/scratch_folder.hpp"

namespace lockstep::redis {
namespace {
namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

bool exists(int pid) { return kill(pid, 0) == 0; }

std::string process_file(int pid, std::string_view name) {
  return read_text_file(fmt::format("/proc/{}/{}", pid, name));
}

int parent_of(int pid) {
  const std::string status = process_file(pid, "status");
  return std::stoi(status.substr(status.find("PPid:") + 5));
}

std::string refusal_of(const ServerOptions& options) {
  try {
    const Server server(options);
  } catch (const EnvironmentError& error) {
    return error.what();
  }
  return "it started";
}

// Each test has a TMPDIR of its own, and must leave it empty.
class ServerTest : public ::testing::Test {
 protected:
  ServerTest() { setenv("TMPDIR", temporary.path().c_str(), 1); }
  ~ServerTest() override { unsetenv("TMPDIR"); }
  void TearDown() override { EXPECT_TRUE(fs::is_empty(temporary.path())); }

  // A wrapper's line that notes the pid of what it last put in the background.
  [[nodiscard]] std::string note_pid() const {
    return fmt::format("echo $! >{}/pid\n", scratch.path().string());
  }
  [[nodiscard]] int noted_pid() const { return std::stoi(read_text_file(scratch.path() / "pid")); }

  ScratchFolder temporary;
  ScratchFolder scratch;
};

TEST(ServerInfo, ValkeyGoesByItsOwnVersion) {
  EXPECT_EQ(parse_server_info("# Server\r\nredis_version:7.0.15\r\n").value().text(), "redis 7.0.15");
  EXPECT_EQ(
      parse_server_info("# Server\r\nredis_version:7.2.4\r\nserver_name:valkey\r\nvalkey_version:9.1.0\r\n")
          .value()
          .text(),
      "valkey 9.1.0");
  EXPECT_FALSE(parse_server_info("# Server\r\nredis_version:7\r\n"));
  EXPECT_FALSE(parse_server_info("NOAUTH Authentication required."));
}

TEST_F(ServerTest, IsPrivateAndGoneAfterwards) {
  int pid = 0;
  {
    const Server server({});
    Socket socket(server.socket_path());
    pid = server.pid();
    EXPECT_THAT(socket.call({"INFO", "server"}).text,
                AllOf(HasSubstr("tcp_port:0\r"), HasSubstr(fmt::format("process_id:{}\r", pid))));
    EXPECT_EQ(show(socket.call({"CONFIG", "GET", "save"})), R"(["save", ""])");
    EXPECT_EQ(show(socket.call({"DEBUG", "SLEEP", "0"})), "OK");
    EXPECT_EQ(server.folder().parent_path(), temporary.path());
    EXPECT_EQ(fs::status(server.folder()).permissions(), fs::perms::owner_all);
    EXPECT_NO_THROW(server.check_alive());
    // Not even a stopped server may stay.
    kill(pid, SIGSTOP);
  }
  EXPECT_FALSE(exists(pid));
}

TEST_F(ServerTest, FallsBackFromAnUnusableTmpdir) {
  const fs::path too_long = scratch.path() / std::string(100, 'x');
  fs::create_directory(too_long);
  for (const fs::path& folder : {too_long, scratch.path() / "absent"}) {
    setenv("TMPDIR", folder.c_str(), 1);
    EXPECT_EQ(Server({}).folder().parent_path(), "/tmp");
  }
}

TEST_F(ServerTest, ManyThreadsMakeServersThatKeepTheirAffinity) {
  const auto make = [] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    const Server server({});
    cpu_set_t servers;
    ASSERT_EQ(sched_getaffinity(server.pid(), sizeof servers, &servers), 0);
    EXPECT_TRUE(CPU_EQUAL(&one, &servers));
  };
  std::array<std::jthread, 6> threads;
  for (std::jthread& thread : threads) thread = std::jthread(make);
}

TEST_F(ServerTest, OutlivesTheThreadThatMadeIt) {
  const auto server =
      std::async(std::launch::async, [] { return std::make_unique<Server>(ServerOptions{}); }).get();
  EXPECT_EQ(show(Socket(server->socket_path()).call({"PING"})), "PONG");
}

TEST_F(ServerTest, InheritsNoFileOfOurs) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_NONBLOCK), 0);
  const Descriptor reader(ends[0]);
  const Server server({});
  close(ends[1]);
  char byte = 0;
  EXPECT_EQ(read(reader.number(), &byte, 1), 0) << "somebody still holds the other end";
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    EXPECT_EQ(fs::read_symlink(fmt::format("/proc/{}/fd/{}", server.pid(), stream)).filename(), "log");
    EXPECT_EQ(fs::read_symlink(fmt::format("/proc/{}/fd/{}", parent_of(server.pid()), stream)), "/dev/null");
  }
}

TEST_F(ServerTest, NothingThatAWrapperStartedStays) {
  int pid = 0;
  {
    const Server server(
        {.program = scratch.script("setsid sleep 600 &\n" + note_pid() + "redis-server \"$@\"; exit")});
    pid = server.pid();
    EXPECT_THAT(Socket(server.socket_path()).call({"INFO"}).text,
                HasSubstr(fmt::format("process_id:{}\r", pid)));
    ASSERT_TRUE(eventually([&] { return getsid(noted_pid()) == noted_pid(); }));
  }
  EXPECT_FALSE(exists(pid));
  EXPECT_FALSE(exists(noted_pid()));
}

TEST_F(ServerTest, AProgramThatCannotRunIsExplained) {
  EXPECT_THAT(refusal_of({.program = scratch.path() / "absent"}),
              AllOf(HasSubstr("No such file"), HasSubstr("install redis-server"), HasSubstr("--server")));
  write_file(scratch.path() / "plain", "text");
  EXPECT_THAT(refusal_of({.program = scratch.path() / "plain"}), HasSubstr("Permission denied"));
  EXPECT_THAT(refusal_of({.program = ""}), HasSubstr("cannot be run"));
}

TEST_F(ServerTest, AProgramThatEndsAtOnceIsExplainedByTheEndOfItsLog) {
  EXPECT_THAT(refusal_of({.program = "true"}), HasSubstr("exited with status 0 before it answered"));
  EXPECT_THAT(
      refusal_of({.program = scratch.script(R"(echo first; seq 5000; printf 'last\033' >&2; exit 3)")}),
      AllOf(HasSubstr("status 3"), ::testing::EndsWith("5000\n    last\\x1b"), Not(HasSubstr("first"))));
}

TEST_F(ServerTest, AProgramThatNeverAnswersIsGivenUpOn) {
  EXPECT_THAT(refusal_of({.program = scratch.script("sleep 600"), .patience = 50ms}),
              AllOf(HasSubstr("did not answer within 50ms"), HasSubstr("--server")));
}

TEST_F(ServerTest, AServerThatWantsAPasswordIsExplained) {
  EXPECT_THAT(refusal_of({.program = scratch.script("exec redis-server \"$@\" --requirepass x")}),
              HasSubstr("NOAUTH"));
}

TEST_F(ServerTest, ADeathIsReportedAsOftenAsAsked) {
  const Server server({});
  kill(server.pid(), SIGKILL);
  for (int i = 0; i < 2; ++i)
    EXPECT_THAT([&] { server.check_alive(); },
                ThrowsMessage<EnvironmentError>(HasSubstr("killed by signal 9")));
}

TEST_F(ServerTest, AFullServerIsAlive) {
  const Server server({});
  Socket only(server.socket_path());
  ASSERT_EQ(show(only.call({"CONFIG", "SET", "maxclients", "1"})), "OK");
  EXPECT_NO_THROW(server.check_alive());
}

TEST_F(ServerTest, ItsMemoryIsCapped) {
  const Server server({});
  rlimit limit{};
  ASSERT_EQ(prlimit(server.pid(), RLIMIT_AS, nullptr, &limit), 0);
  EXPECT_NE(limit.rlim_cur, RLIM_INFINITY);
}

TEST_F(ServerTest, TheReaperDoesNotGoByOurName) {
  const Server server({});
  for (const char* file : {"comm", "cmdline"})
    EXPECT_THAT(process_file(parent_of(server.pid()), file),
                AllOf(HasSubstr("reaper"), Not(HasSubstr("lockstep"))));
}

TEST_F(ServerTest, GoesWithAKilledReaper) {
  const Server server({});
  kill(parent_of(server.pid()), SIGKILL);
  EXPECT_THROW(Socket(server.socket_path()).call({"BLPOP", "list", "0"}), Disconnected);
  EXPECT_THAT([&] { server.check_alive(); }, ThrowsMessage<EnvironmentError>(HasSubstr("reaper")));
}

// Runs `work` in a child that leads a process group, and returns its wait status.
template <typename Work>
int in_a_child(Work work) {
  const pid_t child = fork();
  if (child == 0) _exit(setpgid(0, 0) == 0 && work() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST_F(ServerTest, NothingOutlivesSigkillOfTheOwnersProcessGroup) {
  const int status = in_a_child([&]() noexcept {
    const Server server({});
    write_file(scratch.path() / "pid", std::to_string(server.pid()));
    return kill(0, SIGKILL) == 0;
  });
  ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
  EXPECT_TRUE(eventually([&] { return !exists(noted_pid()) && fs::is_empty(temporary.path()); }));
}

TEST_F(ServerTest, CtrlCDoesNotReachIt) {
  const int status = in_a_child([]() noexcept {
    std::signal(SIGINT, [](int) {});
    const Server server({});
    kill(0, SIGINT);
    // A server acts on a signal at its next timer tick, which is due after the sleep.
    Socket socket(server.socket_path());
    socket.call({"DEBUG", "SLEEP", "0.03"});
    return getsid(server.pid()) != getsid(0) && socket.call({"PING"}).text == "PONG";
  });
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace lockstep::redis
