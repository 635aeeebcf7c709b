#include <gmock/gmock.h>

#include "lock_history.hpp"

namespace lockstep::testing::locks {
namespace {

using enum Result;

Judged lock_refusals_in(const WrittenHistory& h) { return h.judge(lock::make_no_false_refusal); }
Result refused_at(LockHistory h, std::int64_t ms, Items keys = a) {
  return lock_refusals_in(h.acquire(ms, 9, std::move(keys)).fail(ms + 1, 9)).result;
}

// Client 1 holds "a".
LockHistory taken(Complete grant = {}) {
  LockHistory h;
  h.acquire(0, 1).ok(1, 1, std::move(grant));
  return h;
}

TEST(LockRefusals, AKeyIsTakenUntilItsReleaseEnds) {
  LockHistory h = taken();
  EXPECT_EQ(refused_at(h, 5000), held);
  EXPECT_EQ(refused_at(h, 5, ab), held);
  EXPECT_EQ(refused_at(h, 5, b), violated);
  h.release(10, 1);
  h.acquire(11, 2).ok(11, 1).fail(20, 2);
  EXPECT_EQ(lock_refusals_in(h).result, held);
  EXPECT_EQ(refused_at(h, 20), violated);
}

TEST(LockRefusals, ARivalInFlightAtAnyMomentExplainsOne) {
  LockHistory h;
  h.acquire(0, 1);
  h.acquire(1, 2).fail(2, 2).fail(3, 1);
  EXPECT_EQ(lock_refusals_in(h).result, held);
}

TEST(LockRefusals, AFailedJointAcquireExplainsNothingAndStaysTheSuspect) {
  LockHistory h = taken();
  h.acquire(10, 2, ba).fail(11, 2);
  h.acquire(20, 3, b).fail(21, 3);
  h.acquire(30, 4, b).fail(31, 4);
  const auto found = lock_refusals_in(h).violations;
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[1].processes, clients({2, 4}));
  EXPECT_EQ(found[1].since, 10ms);
}

TEST(LockRefusals, ARefusedAttemptDoesNotHideAClaimInDoubt) {
  LockHistory h;
  h.acquire(0, 1).info(100, 1);
  h.acquire(1100, 2).fail(1110, 2);
  h.acquire(1120, 3).fail(1121, 3);
  const auto found = lock_refusals_in(h).violations;
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].processes, clients({1, 2, 3}));
  EXPECT_THAT(found[0].summary, ::testing::HasSubstr("The last claim on \"a\", by client 1,"));
}

TEST(LockRefusals, AReleasedClaimBehindARefusedAttemptIsShownButExplainsNothing) {
  LockHistory h = taken();
  h.release(10, 1);
  h.acquire(11, 2).ok(12, 1).fail(13, 2);
  h.acquire(20, 3).fail(21, 3);
  const auto found = lock_refusals_in(h).violations;
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].calls.size(), 3U);
  EXPECT_EQ(found[0].processes, clients({2, 3}));
  EXPECT_EQ(found[0].since, 11ms);
}

// Client 1's claim on "a" is in doubt until 1102 ms.
std::vector<Process> parties_after_doubt(const std::function<void(LockHistory&)>& attempts, Items keys) {
  LockHistory h;
  h.acquire(0, 1).info(100, 1);
  attempts(h);
  const auto found = lock_refusals_in(h.acquire(5000, 9, std::move(keys)).fail(5001, 9)).violations;
  return found.size() == 1 ? found[0].processes : std::vector<Process>();
}

TEST(LockRefusals, AnOldClaimInDoubtDoesNotExplainWhatLaterAttemptsLeft) {
  const auto overlap = [](LockHistory& h) {
    h.acquire(3000, 2);
    h.acquire(3001, 3).fail(3002, 3).fail(3003, 2);
  };
  EXPECT_EQ(parties_after_doubt(overlap, a), clients({2, 9}));
}

TEST(LockRefusals, AClaimInDoubtDoesNotExplainWhatAJointAttemptLeft) {
  const auto joint = [](LockHistory& h) { h.acquire(1100, 2, ba).fail(1110, 2); };
  EXPECT_EQ(parties_after_doubt(joint, ba), clients({2, 9}));
}

TEST(LockRefusals, AnUnknownAcquireTakesOneTtl) {
  LockHistory h;
  h.acquire(0, 1).info(100, 1);
  EXPECT_EQ(refused_at(h, 1102), held);
  EXPECT_EQ(refused_at(h, 1103), violated);
}

TEST(LockRefusals, AWatchdogMayOutliveAnUnknownRelease) {
  LockHistory h = taken({.lingers = true});
  h.release(10, 1).info(11, 1);
  EXPECT_EQ(refused_at(h, 9000), held);
  h.add(3000, 1, Quiet{CallId{1}});
  EXPECT_EQ(refused_at(h, 4002), held);
  EXPECT_EQ(refused_at(h, 4003), violated);
}

TEST(LockRefusals, RespectsALeaseLongerThanTheTtl) {
  LockHistory h = taken({.lease = 3001ms});
  h.add(1, 1, Crashed{});
  EXPECT_EQ(refused_at(h, 3003), held);
  EXPECT_EQ(refused_at(h, 3004), violated);
}

TEST(LockRefusals, AfterALossOrAnUnknownNestedAcquireAReleaseProvesNothing) {
  LockHistory lost = taken();
  lost.add(5, 1, Lost{1});
  LockHistory nested = taken();
  nested.acquire(5, 1).info(6, 1);
  for (LockHistory h : {lost, nested}) {
    h.release(10, 1).ok(11, 1);
    EXPECT_EQ(refused_at(h, 1013), held);
    EXPECT_EQ(refused_at(h, 1014), violated);
  }
}

TEST(LockRefusals, JudgesNeitherNestedAcquiresNorFailuresWithAReasonBesideAnotherCall) {
  LockHistory h = taken();
  h.acquire(5, 1).fail(6, 1);
  h.extend(7, 1);
  h.acquire(7, 2, b).fail(8, 2, {.cause = Cause::gave_up});
  EXPECT_EQ(lock_refusals_in(h).result, unknown);
}

TEST(LockRefusals, ASemaphoreMayRefuseOnlyWhenFull) {
  LockHistory h(2);
  h.acquire(0, 1).ok(1, 1);
  EXPECT_EQ(refused_at(h, 5), violated);
  h.acquire(2, 2);
  EXPECT_EQ(refused_at(h, 5), held);
}

Judged waits_at(LockHistory h, std::int64_t ms) {
  return h.add(ms, 0, PhaseChange{Phase::recovery}).judge(lock::prompt_grant());
}

// Client 2 waits for "a", which falls free at 100 ms.
LockHistory freed() {
  LockHistory h = taken();
  h.acquire(10, 2);
  h.release(99, 1).ok(100, 1);
  return h;
}

void expect_deadline(const LockHistory& h, std::int64_t ms) {
  EXPECT_EQ(waits_at(h, ms).result, held) << ms;
  EXPECT_EQ(waits_at(h, ms + 1).result, violated) << ms;
}

TEST(PromptGrant, CatchesALostWakeUpEvenIfTheGrantIsTheNextEvent) {
  LockHistory h = freed();
  expect_deadline(h, 352);
  const auto found = h.ok(900, 2).judge(lock::prompt_grant()).violations;
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].processes, clients({1, 2}));
}

TEST(PromptGrant, CatchesAWaiterThatSleepsThroughAnExpiry) {
  LockHistory h = taken();
  h.acquire(10, 2).add(50, 1, Crashed{});
  expect_deadline(h, 1304);
}

TEST(PromptGrant, AGrantToAnotherRestartsTheClock) {
  LockHistory h = freed();
  h.acquire(200, 3).ok(201, 3);
  h.release(299, 3).ok(300, 3);
  expect_deadline(h, 552);
}

TEST(PromptGrant, AFaultOnAWaiterItsKeyOrTheServerRestartsTheClock) {
  const auto faulted = [](int client, std::vector<Key> keys = {}) {
    LockHistory h = freed();
    h.add(150, client, FaultStart{FaultId{1}, "pause", std::move(keys)})
        .add(2000, client, FaultEnd{FaultId{1}});
    return h;
  };
  expect_deadline(faulted(2), 2252);
  expect_deadline(faulted(0), 2252);
  expect_deadline(faulted(0, {Key{0}}), 2252);
  EXPECT_EQ(waits_at(faulted(0, {Key{1}}), 2000).result, violated);
  EXPECT_EQ(waits_at(faulted(7), 2000).result, violated);
}

TEST(PromptGrant, AFaultWithoutEndCoversItsClientButGivesNoEvidence) {
  LockHistory h = taken();
  h.add(2, 2, FaultStart{FaultId{1}, "partition"});
  h.acquire(10, 2);
  h.release(99, 1).ok(100, 1);
  EXPECT_EQ(waits_at(h, 5000).result, unknown);
  h.add(200, 2, Crashed{}).info(200, 2);
  h.acquire(300, 3);
  expect_deadline(h, 1454);
}

TEST(PromptGrant, AWrongClockExplainsNoWait) {
  LockHistory h = taken();
  h.add(2, 2, FaultStart{FaultId{1}, "clock-skew"});
  h.acquire(10, 2);
  h.release(99, 1).ok(100, 1);
  expect_deadline(h, 352);
}

TEST(PromptGrant, AVanishedWaiterMayBlockAFairSemaphore) {
  LockHistory h(2);
  h.acquire(0, 1).info(100, 1, {.cause = Cause::cancel});
  h.acquire(110, 2);
  expect_deadline(h, 1354);
}

TEST(PromptGrant, ASemaphoresFreePermitMustBeGranted) {
  LockHistory h(2);
  h.acquire(0, 1).ok(1, 1);
  h.acquire(2, 2).ok(3, 2);
  h.acquire(4, 3);
  h.release(699, 1).ok(700, 1);
  expect_deadline(h, 952);
}

TEST(PromptGrant, WaitingBehindABlockedJointWaiterIsTolerated) {
  LockHistory h = taken();
  h.acquire(10, 2, ba);
  h.acquire(20, 3, b);
  EXPECT_EQ(waits_at(h, 5000).result, held);
  h.fail(900, 2);
  expect_deadline(h, 1152);
}

TEST(PromptGrant, CatchesACircularWaitOnce) {
  LockHistory h;
  h.acquire(0, 1, ab);
  h.acquire(1, 2, ba);
  EXPECT_EQ(waits_at(h, 252).result, unknown);
  const auto found = waits_at(h, 1000).violations;
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].processes, clients({1, 2}));
  EXPECT_EQ(found[0].keys, (std::vector{Key{0}, Key{1}}));
}

}  // namespace
}  // namespace lockstep::testing::locks
