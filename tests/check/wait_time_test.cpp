#include "every_order.hpp"
#include "lock_history.hpp"

namespace lockstep::testing::locks {
namespace {

// Client 1 asks at 100 ms.
WrittenHistory will_wait(Duration wait = 2s, Items keys = a) {
  return LockHistory().invoke(
      100, 1, {.op = lock::ops::acquire, .items = std::move(keys), .subject = 1, .wait = wait});
}
Result waits_in(const WrittenHistory& h) { return h.judge(lock::wait_time()).result; }

TEST(WaitTime, ALockMayGiveUpAfterHalfItsWaitLessOnePause) {
  EXPECT_EQ(waits_in(will_wait().fail(848, 1)), Result::held);
  EXPECT_EQ(will_wait().fail(847, 1).judge(lock::wait_time()).violations.at(0).summary,
            "Client 1 was to wait 2s for \"a\", but gave up after only 747ms, with no fault in its way.");
  EXPECT_EQ(waits_in(will_wait().fail(348, 1, {.cause = Cause::gave_up})), Result::held);
  EXPECT_EQ(waits_in(will_wait().fail(347, 1, {.cause = Cause::gave_up})), Result::violated);
}

TEST(WaitTime, ALockMustNotWaitFarLongerEvenIfItIsGranted) {
  EXPECT_EQ(waits_in(will_wait().fail(4850, 1)), Result::held);
  EXPECT_EQ(waits_in(will_wait().fail(4851, 1)), Result::violated);
  EXPECT_EQ(waits_in(will_wait().ok(4851, 1)), Result::violated);
  EXPECT_EQ(waits_in(will_wait(2s, ab).fail(4851, 1)), Result::held);
  EXPECT_EQ(waits_in(will_wait().fail(4851, 1, {.slowed = 1s})), Result::held);
}

TEST(WaitTime, ACallThatAFaultHitIsNoEvidence) {
  EXPECT_EQ(waits_in(will_wait().fail(200, 1).fault(150, 150, 1, "connection-kill")), Result::unknown);
  EXPECT_EQ(waits_in(will_wait().fail(200, 1).fault(150, 150, 2, "connection-kill")), Result::violated);
  EXPECT_EQ(waits_in(will_wait().fail(200, 1).fault(50, 99, 0, "server-pause")), Result::violated);
  EXPECT_EQ(waits_in(will_wait().info(200, 1)), Result::unknown);
}

TEST(WaitTime, ALibraryMayStillBeReconnectingAfterTheFaultHasEnded) {
  EXPECT_EQ(waits_in(will_wait().fail(4851, 1).fault(10, 20, 0, "reshard")), Result::held);
  EXPECT_EQ(waits_in(will_wait().fail(4851, 1).fault(10, 10, 2, "connection-kill")), Result::held);
  EXPECT_EQ(waits_in(will_wait().fail(4851, 1).fault(10, 20, 1, "gc-pause")), Result::violated);
  EXPECT_EQ(waits_in(will_wait().fail(4851, 1).fault(4900, 4910, 0, "reshard")), Result::violated);
}

TEST(WaitTime, JudgesNeitherNestedAcquiresNorLocksThatDoNotWait) {
  const Call again{.op = lock::ops::acquire, .items = a, .subject = 1, .wait = 2s};
  EXPECT_EQ(waits_in(will_wait().ok(101, 1).invoke(102, 1, again).fail(103, 1)), Result::unknown);
  EXPECT_EQ(waits_in(LockHistory().acquire(0, 1).fail(1, 1)), Result::skipped);
}

// How long a sound lock polls for a key that stays taken. It watches the time, or only counts its attempts.
std::int64_t polling_time(Dice& dice, std::int64_t wait, std::int64_t round_trip) {
  const std::int64_t pause = 50 + dice.below(201);
  const bool counts_attempts = dice.one_in(2);
  const bool jitters = dice.one_in(2);
  std::int64_t lasted = round_trip;
  for (std::int64_t planned = pause; counts_attempts ? planned <= wait : lasted < wait; planned += pause) {
    lasted += pause - (jitters ? dice.below(pause / 2) : 0) + round_trip;
  }
  return lasted;
}

TEST(WaitTime, NoSoundWayToPollIsAccused) {
  check_property(1000, [&] {
    Dice dice(drawn_seed());
    const std::int64_t wait = dice.below(5000);
    const std::int64_t round_trip = dice.below(30);
    const bool joint = dice.one_in(2);
    WrittenHistory h = will_wait(1ms * wait, joint ? ab : a);
    h.header.rules.round_trip = 1ms * round_trip;
    const std::int64_t first_key = joint ? dice.below(wait + 1) : 0;
    RC_ASSERT(waits_in(h.fail(100 + first_key + polling_time(dice, wait, round_trip), 1)) == Result::held);
  });
}

TEST(WaitTime, AgreesWithLookingAtEveryInstant) {
  orders::Verdicts verdicts;
  check_property(1000, [&] {
    Dice dice(drawn_seed());
    const std::int64_t wait = 2 * dice.below(1500);
    const std::int64_t lasted = dice.below(dice.one_in(2) ? wait + 1 : 6000);
    const Outcome outcome = dice.one_of(std::array{Outcome::fail, Outcome::fail, Outcome::ok, Outcome::info});
    WrittenHistory h = will_wait(1ms * wait).complete(100 + lasted, 1, outcome);
    bool hit = false;
    bool disconnected = false;
    for (int faults = dice.below(3); faults > 0; --faults) {
      const std::int64_t from = dice.below(dice.one_in(2) ? 100 : 3000);
      const std::int64_t to = from + dice.below(100);
      const int victim = dice.below(3);
      const bool harmless = victim != 0 && dice.one_in(4);
      const bool disconnects = !harmless && dice.one_in(3);
      const char* disturbance = disconnects ? "partition" : "delay";
      h.fault(from, to, victim, harmless ? "clock-skew" : disturbance);
      disconnected = disconnected || (disconnects && from < 100 + lasted);
      for (std::int64_t ms = from; ms <= to; ++ms) {
        hit = hit || (victim != 2 && !harmless && ms >= 100 && from < 100 + lasted);
      }
    }
    const bool early = outcome == Outcome::fail && lasted + 252 < wait / 2;
    const bool late = outcome != Outcome::info && !disconnected && lasted > (2 * wait) + 750;
    RC_ASSERT(verdicts.count(h.judge(lock::wait_time())) == (!hit && (early || late)));
  });
  verdicts.expect_plenty_of_both();
}

}  // namespace
}  // namespace lockstep::testing::locks
