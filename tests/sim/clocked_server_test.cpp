#include "runtime/sim/clocked_server.hpp"

#include <gmock/gmock.h>

#include "redis/transport/socket.hpp"
#include "support/scratch_folder.hpp"

namespace lockstep {
namespace {
using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::chrono::microseconds start = 1'600'000'000s;

class ClockedServerTest : public testing::Test {
 protected:
  ClockedServerTest() { clocked.set_clock(start); }

  std::string ask(const redis::Command& command) { return show(socket.call(command)); }

  // Makes the server's timer, which runs on the real clock, fall due before the next command.
  void let_timers_run() { ASSERT_EQ(ask({"DEBUG", "SLEEP", "0.03"}), "OK"); }

  sim::ClockedServer clocked{"redis-server"};
  redis::Socket socket{clocked.server().socket_path()};
};

TEST_F(ClockedServerTest, StartsEmpty) { EXPECT_EQ(ask({"DBSIZE"}), "0"); }

TEST_F(ClockedServerTest, TimeStandsStillJumpsAndGoesBack) {
  EXPECT_EQ(ask({"TIME"}), R"(["1600000000", "0"])");
  let_timers_run();
  EXPECT_EQ(ask({"TIME"}), R"(["1600000000", "0"])");
  clocked.set_clock(start + 100'000h + 7us);
  let_timers_run();
  EXPECT_EQ(ask({"TIME"}), R"(["1960000000", "7"])");
  clocked.set_clock(start - 1us);
  let_timers_run();
  EXPECT_EQ(ask({"EVAL", "return redis.call('TIME')", "0"}), R"(["1599999999", "999999"])");
}

TEST_F(ClockedServerTest, AKeyLivesThroughItsLastMillisecond) {
  ask({"SET", "k", "v", "PX", "30000"});
  clocked.set_clock(start + 30s);
  EXPECT_EQ(ask({"GET", "k"}), "\"v\"");
  clocked.set_clock(start + 30s + 1ms);
  EXPECT_EQ(ask({"GET", "k"}), "nil");
}

TEST_F(ClockedServerTest, TheServersOwnTimerExpiresNothing) {
  ask({"SET", "k", "v", "PX", "1"});
  clocked.set_clock(start + 1h);
  let_timers_run();
  let_timers_run();
  EXPECT_EQ(ask({"DBSIZE"}), "1");
  EXPECT_EQ(ask({"EXISTS", "k"}), "0");
  EXPECT_EQ(ask({"DBSIZE"}), "0");
}

TEST_F(ClockedServerTest, ABlockedCommandTimesOutByTheVirtualClock) {
  redis::Socket waiter(clocked.server().socket_path());
  waiter.send({"BLPOP", "list", "3600"});
  while (socket.call({"INFO", "clients"}).text.find("blocked_clients:1") == std::string::npos) continue;
  clocked.set_clock(start + 1h - 1ms);
  let_timers_run();
  EXPECT_FALSE(waiter.poll());
  clocked.set_clock(start + 1h + 1ms);
  EXPECT_EQ(show(waiter.read()), "nil");
}

TEST_F(ClockedServerTest, EachServerHasItsOwnClock) {
  sim::ClockedServer other("redis-server");
  other.set_clock(start + 5s);
  EXPECT_EQ(show(redis::Socket(other.server().socket_path()).call({"TIME"})), R"(["1600000005", "0"])");
  EXPECT_EQ(ask({"TIME"}), R"(["1600000000", "0"])");
}

// Valkey 9.1 takes the processor's counter wherever there is a steady one, and then reads the clock seldom.
TEST(EveryServerClock, ShowsEachStepAtOnceAndThenStandsStill) {
  sim::ClockedServer clocked("redis-server");
  redis::Socket socket(clocked.server().socket_path());
  const std::vector<redis::Command> burst(5, {"TIME"});
  for (int step = 0; step < 2000; ++step) {
    const int micros = step * 7919 % 1'000'000;  // back as well as forth
    clocked.set_clock(start + std::chrono::microseconds(micros));
    socket.send_all(burst);
    for (std::size_t left = burst.size(); left > 0; --left)
      ASSERT_EQ(show(socket.read()), R"(["1600000000", ")" + std::to_string(micros) + R"("])");
  }
}

TEST_F(ClockedServerTest, ATimeThatIsOffByAMicrosecondIsRefused) {
  const redis::Reply time = socket.call({"TIME"});
  clocked.verify_time(time);
  clocked.set_clock(start + 1us);
  EXPECT_THAT([&] { clocked.verify_time(time); },
              ThrowsMessage<EnvironmentError>(HasSubstr("virtual clock")));
}

TEST(ClockedServerWrapper, PassesTheClockOn) {
  const ScratchFolder folder;
  sim::ClockedServer clocked(folder.script("exec 3>/dev/null 4>&3 5>&3 6>&3 7>&3; redis-server \"$@\""));
  clocked.set_clock(start);
  EXPECT_EQ(show(redis::Socket(clocked.server().socket_path()).call({"TIME"})), R"(["1600000000", "0"])");
}

TEST(EveryServerClock, AWrapperThatLosesTheClockIsRefused) {
  for (const std::string loss : {"unset LD_PRELOAD", "unset LOCKSTEP_CLOCK"}) {
    const ScratchFolder folder;
    const std::string wrapper = folder.script(loss + "; exec redis-server \"$@\"");
    EXPECT_THAT([&] { const sim::ClockedServer clocked(wrapper); },
                ThrowsMessage<EnvironmentError>(AllOf(HasSubstr("virtual clock"), HasSubstr("--mode live"))));
  }
}

TEST(ClockedServerWrapper, ThatForbidsDebugIsRefused) {
  const ScratchFolder folder;
  const std::string wrapper = folder.script("exec redis-server \"$@\" --rename-command DEBUG hidden");
  EXPECT_THAT([&] { const sim::ClockedServer clocked(wrapper); },
              ThrowsMessage<EnvironmentError>(AllOf(HasSubstr("refused DEBUG"), HasSubstr("--mode live"))));
}

}  // namespace
}  // namespace lockstep
