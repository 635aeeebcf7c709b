// Each call that the scheduler intercepts, in each way that a process can run. calls.c has the cases.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/text.hpp"
#include "runtime/scheduler/scheduled_process.hpp"

namespace lockstep::scheduler {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

constexpr WallTime start = 1'700'000'000s;
const std::string calls = shell_word(LOCKSTEP_CALLS);

// The line that it prints for the case, or how it ended.
std::string outcome(ScheduledProcess& process, const std::string& name,
                    ScheduledProcess::Step step = {start}) {
  process.pipes.send(name + "\n");
  for (; step.now < never; step = {process.next_timer(), step.skew}) {
    process.run(step);
    process.pipes.pump();
    if (const auto line = process.pipes.next_line()) return std::string(*line);
    if (process.ending()) return *process.ending();
  }
  return "it waits for good";
}

class Scheduled : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() != "fork") return;
    if (!snapshots_.emplace_back(launch(0))->can_fork()) GTEST_SKIP() << "this processor has no fibers";
  }

  static std::unique_ptr<ScheduledProcess> launch(int identity) {
    const std::string command = (GetParam() == "baton" ? "LOCKSTEP_FRESH_PROCESSES=1 " : "") + calls;
    return std::make_unique<ScheduledProcess>(ScheduledProcess::Launch{command, {}, identity, start});
  }

  // The forks of one test share a snapshot, so none may leave a trace in it.
  std::unique_ptr<ScheduledProcess> process(int identity = 0) {
    if (GetParam() != "fork") return launch(identity);
    return ScheduledProcess::fork_of(identity == 0 ? *snapshots_.front()
                                                   : *snapshots_.emplace_back(launch(identity)));
  }

  void expect_all(const std::vector<std::string>& names, std::int64_t result, Duration time) {
    for (const std::string& name : names)
      EXPECT_EQ(outcome(*process(), name), fmt::format("{} {}", result, whole_ms(time))) << name;
  }

  void expect_refusal(const std::string& name, const std::string& why) {
    EXPECT_THAT([&] { outcome(*process(), name); }, ThrowsMessage<Unschedulable>(HasSubstr(why)));
  }

 private:
  std::vector<std::unique_ptr<ScheduledProcess>> snapshots_;
};

INSTANTIATE_TEST_SUITE_P(Ways, Scheduled, ::testing::Values("fibers", "baton", "fork"),
                         [](const auto& way) { return way.param; });

TEST_P(Scheduled, ClocksShowVirtualTime) {
  expect_all({"clock_gettime", "gettimeofday", "time", "SYS_clock_gettime"}, start / 1s, 0s);
  expect_all({"uptime"}, 1'000'000, 0s);
  expect_all({"sleep", "usleep", "nanosleep", "clock_nanosleep"}, 0, 1min);
}

TEST_P(Scheduled, SkewMovesTheWallClockAlone) {
  const ScheduledProcess::Step behind{start, -1h};
  EXPECT_EQ(outcome(*process(), "time", behind), fmt::format("{} 0", (start - 1h) / 1s));
  EXPECT_EQ(outcome(*process(), "uptime", behind), outcome(*process(), "uptime"));
  EXPECT_EQ(outcome(*process(), "clock_nanosleep", behind), "0 60000");
}

TEST_P(Scheduled, ABusyWaitLetsTimePass) {
  for (const std::string name : {"busy clock", "sched_yield"})
    EXPECT_THAT(outcome(*process(), name), ::testing::MatchesRegex("1 10[01][0-9]")) << name;
}

TEST_P(Scheduled, AThreadWaitsForAnother) {
  expect_all({"pthread_once", "pthread_mutex_lock", "pthread_rwlock_rdlock", "pthread_rwlock_wrlock",
              "sem_wait", "futex", "pthread_cond_wait", "pthread_cond_broadcast"},
             0, 1h);
  expect_all({"pthread_join"}, 1, 1h);
  expect_all({"pthread_setname_np"}, 0, 0s);
  expect_all({"futex changed"}, -EAGAIN, 0s);
}

TEST_P(Scheduled, AWaitForAThreadTimesOut) {
  expect_all({"pthread_mutex_timedlock", "pthread_mutex_clocklock", "sem_timedwait", "sem_clockwait",
              "futex timeout", "futex deadline", "pthread_cond_timedwait", "pthread_cond_clockwait",
              "pthread_cond_init"},
             -ETIMEDOUT, 1min);
}

TEST_P(Scheduled, AThreadWaitsForADescriptor) {
  expect_all({"poll", "__poll_chk", "select"}, 1, 1h);
  expect_all({"read", "__read_chk", "readv", "recv", "__recv_chk", "recvfrom", "recvmsg"}, 3, 1h);
  expect_all({"epoll_wait"}, 42, 1h);
  expect_all({"poll timeout", "ppoll", "select timeout", "epoll_pwait"}, 0, 1min);
  expect_all({"recv timeout", "accept"}, -EAGAIN, 1min);
  expect_all({"recv at once"}, -EAGAIN, 0s);
}

TEST_P(Scheduled, EachProcessFindsItsKernelObjectsAsTheyWere) {
  expect_all({"unread bytes", "unread bytes"}, 2, 0s);
  expect_all({"eventfd", "eventfd"}, 5, 0s);
  expect_all({"file position", "file position"}, 11, 0s);
  expect_all({"madvise"}, 9, 0s);
}

TEST_P(Scheduled, RandomNumbersFollowTheSeedAndTheIdentity) {
  for (const std::string name : {"getrandom", "getentropy", "SYS_getrandom", "open", "open64"}) {
    const auto drawn = [&](int identity, std::uint64_t seed) {
      return outcome(*process(identity), name, {.now = start, .seed = seed});
    };
    EXPECT_EQ(drawn(0, 7), drawn(0, 7)) << name;
    EXPECT_NE(drawn(0, 7), drawn(0, 8)) << name;
    EXPECT_NE(drawn(0, 7), drawn(1, 7)) << name;
  }
}

TEST_P(Scheduled, ItSeesTheSameMachineInEveryRun) {
  expect_all({"getpid", "SYS_gettid"}, 5'000'000, 0s);
  expect_all({"sysconf", "sched_getaffinity"}, 1, 0s);
  expect_all({"kill"}, 0, 0s);
  expect_all({"io_uring"}, -ENOSYS, 0s);
  EXPECT_EQ(outcome(*process(1), "getpid"), "5000001 0");
  EXPECT_NE(outcome(*process(1), "uptime"), outcome(*process(0), "uptime"));
}

TEST_P(Scheduled, AConnectionToANodeComesToLockstepAndPassesForTcp) {
  const auto client = process();
  EXPECT_EQ(outcome(*client, "connect"), "4 0");
  const auto opened = client->take_connections();
  ASSERT_EQ(opened.size(), 1);
  EXPECT_EQ(opened.front().node, 1);
  std::string sent(4, ' ');
  EXPECT_EQ(read(opened.front().socket.number(), sent.data(), sent.size()), 4);
  EXPECT_EQ(sent, "PING");
  expect_all({"getpeername", "getsockname"}, 2, 0s);
  expect_all({"setsockopt", "getsockopt"}, 0, 0s);
  expect_all({"connect by path"}, -ENOENT, 0s);
}

TEST_P(Scheduled, WhatNeedsRealTimeIsNamed) {
  expect_refusal("connect elsewhere", "connects to 127.0.0.1:999");
  expect_refusal("timerfd_settime", "timerfd");
  expect_refusal("setitimer", "setitimer");
  expect_refusal("alarm", "alarm");
  expect_refusal("system", "starts another process");
}

TEST_P(Scheduled, ItsExitStatusIsKnown) {
  EXPECT_EQ(outcome(*process(), "exit"), "exited with status 3");
  EXPECT_EQ(outcome(*process(), "_exit"), "exited with status 4");
}

std::string refusal_of(const std::string& command, const std::string& name) {
  try {
    ScheduledProcess process({command, {}, 0, start});
    return outcome(process, name);
  } catch (const Unschedulable& why) {
    return why.what();
  }
}

TEST(Unscheduled, OneThatBlocksOrSpinsIsNoticed) {
  EXPECT_THAT(refusal_of(calls, "pselect"), StartsWith("blocks in a call"));
  EXPECT_THAT(refusal_of(calls, "spin"), StartsWith("spins"));
}

TEST(Unscheduled, OneWithoutTheSchedulerOrBehindAPipeIsNoticed) {
  EXPECT_THAT(refusal_of("env -u LD_PRELOAD " + calls, "time"), HasSubstr("without lockstep's scheduler"));
  EXPECT_THAT(refusal_of(calls + " | cat", "time"), HasSubstr("answers from another"));
  EXPECT_THAT(refusal_of("cat | " + calls, "time"), HasSubstr("answers from another"));
}

TEST(Wrappers, LeaveTheClockToTheProcessThatReadsTheRequests) {
  for (const std::string wrapper : {"cd \"$(dirname /)\"; sleep 0.01; ", "timeout 600 ", "exec env nice "})
    EXPECT_EQ(refusal_of(wrapper + calls + "; true", "sleep"), "0 60000") << wrapper;
}

}  // namespace
}  // namespace lockstep::scheduler
