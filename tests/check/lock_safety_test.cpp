#include <gtest/gtest.h>

#include "lock_history.hpp"

namespace lockstep::testing::locks {
namespace {

using enum Result;

Judged leases(const WrittenHistory& h) { return h.judge(lock::lease_exclusion()); }
Judged holds(const WrittenHistory& h) { return h.judge(lock::mutual_exclusion()); }
Judged updates(const WrittenHistory& h) { return h.judge(lock::no_lost_update()); }
Judged fences(const WrittenHistory& h) { return h.judge(lock::fence_order()); }

// What a check says if client 2 is then granted the key.
Result with_rival(LockHistory h, std::int64_t ms, Judged (*check)(const WrittenHistory&) = leases) {
  return check(h.acquire(ms, 2).ok(ms, 2)).result;
}

TEST(LeaseExclusion, ExplainsAGrantInsideALease) {
  LockHistory h;
  h.acquire(10, 1).ok(11, 1);
  h.acquire(20, 2).ok(21, 2);
  const auto found = leases(h).violations;
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].summary,
            "Clients 1 and 2 both held \"a\" under valid leases. Client 2 was granted it at 0.021s, while "
            "client 1's lease ran until 1.010s.");
  EXPECT_EQ(found[0].since, 10ms);
  EXPECT_EQ(found[0].at, 21ms);
  EXPECT_EQ(found[0].processes, clients({1, 2}));
}

TEST(LeaseExclusion, OnlyALeasesEndByTimeHasSlack) {
  LockHistory h;
  h.acquire(0, 1).ok(5, 1);
  EXPECT_EQ(with_rival(h, 997), violated);
  EXPECT_EQ(with_rival(h, 998), held);
  EXPECT_EQ(with_rival(h, 998, holds), violated);
  h.acquire(5, 2).ok(5, 2);
  h.release(5, 1);
  EXPECT_EQ(leases(h).result, violated);
}

TEST(Exclusion, AHoldEndsAtItsReleasesStartItsLossOrItsCrash) {
  LockHistory released;
  released.acquire(0, 1).ok(1, 1);
  LockHistory lost = released;
  LockHistory crashed = released;
  released.release(5, 1);
  lost.add(5, 1, Lost{1}).add(5, 1, Renewed{1, 2s});
  crashed.add(5, 1, Crashed{});
  for (const LockHistory& h : {released, lost, crashed}) {
    EXPECT_EQ(with_rival(h, 5), held);
    EXPECT_EQ(with_rival(h, 5, holds), held);
  }
}

TEST(Exclusion, UnknownOutcomesPromiseNothing) {
  LockHistory h;
  h.acquire(0, 3).info(1, 3);
  EXPECT_EQ(holds(h).result, unknown);
  h.acquire(2, 1).ok(3, 1);
  h.extend(900, 1).info(901, 1);
  EXPECT_EQ(with_rival(h, 1100), held);
  h.extend(950, 1).ok(951, 1);
  EXPECT_EQ(with_rival(h, 1100), violated);
}

TEST(LeaseExclusion, ALaterRenewalCreatesAnOverlapOnce) {
  LockHistory h;
  h.acquire(0, 1).ok(1, 1);
  h.acquire(1100, 2).ok(1101, 2);
  EXPECT_EQ(leases(h).result, held);
  h.add(1200, 1, Renewed{1, 2200ms}).add(1500, 1, Renewed{1, 2500ms});
  ASSERT_EQ(leases(h).violations.size(), 1U);
  EXPECT_EQ(leases(h).violations[0].at, 1200ms);
}

TEST(LeaseExclusion, AnEarlyRenewalCountsFromTheGrant) {
  LockHistory h;
  h.acquire(0, 1).add(900, 1, Renewed{1, 1900ms});
  EXPECT_EQ(with_rival(h, 950), held);
  h.ok(1200, 1);
  EXPECT_EQ(with_rival(h, 1300), violated);
}

TEST(LeaseExclusion, ANestedLeaseLastsUntilItsOwnRelease) {
  LockHistory h;
  h.acquire(0, 1).ok(1, 1);
  h.acquire(900, 1).ok(901, 1);
  EXPECT_EQ(leases(h).result, held);
  EXPECT_EQ(with_rival(h, 1200), violated);
  h.release(950, 1).ok(951, 1);
  EXPECT_EQ(with_rival(h, 960), violated);
  EXPECT_EQ(with_rival(h, 1200), held);
  EXPECT_EQ(with_rival(h, 1200, holds), violated);
}

TEST(LeaseExclusion, EmptyLeasesAreNoEvidence) {
  LockHistory h;
  h.acquire(0, 1).ok(1500, 1);
  EXPECT_EQ(leases(h).result, unknown);
  h.acquire(1500, 2).ok(3000, 2, {.lease = 2500ms});
  EXPECT_EQ(leases(h).result, held);
}

TEST(Exclusion, CountsPermitsPerKey) {
  LockHistory h(2);
  h.acquire(0, 1, ab).ok(1, 1);
  h.acquire(2, 2, a).ok(3, 2);
  h.acquire(4, 3, b).ok(5, 3);
  EXPECT_EQ(leases(h).result, held);
  h.acquire(6, 4, b).ok(7, 4);
  const auto found = holds(h).violations;
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].processes, clients({1, 3, 4}));
  EXPECT_EQ(found[0].keys, std::vector{Key{1}});
}

TEST(MutualExclusion, ALapsedHolderDoesNotExplainTheOverlapOfOthers) {
  LockHistory h;
  h.acquire(0, 1);
  h.acquire(1100, 2).ok(1101, 2).ok(1200, 1);
  h.acquire(1300, 3).ok(1301, 3);
  const auto found = holds(h).violations;
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].processes, clients({1, 2}));
  EXPECT_NE(found[0].summary.find("Client 1's lease ran out at 1.000s"), std::string::npos);
  EXPECT_EQ(found[1].processes, clients({2, 3}));
}

TEST(LeaseExclusion, ShowsAStrangersReleaseWithoutToleratingTheOverlap) {
  LockHistory h;
  h.acquire(0, 1).ok(1, 1);
  h.acquire(1100, 2).ok(1101, 2);
  h.release(1200, 1).ok(1201, 1);
  h.acquire(1300, 3).ok(1301, 3);
  const auto found = leases(h).violations;
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].processes, clients({2, 3}));
  EXPECT_EQ(found[0].calls, (std::vector{CallId{2}, CallId{3}, CallId{4}}));
}

Note reads(int token, int value) { return lock::CounterAccess{.token = token, .value = value}.note(); }
Note writes(int token, int value, bool accepted = true) {
  return lock::CounterAccess{.token = token, .write = true, .accepted = accepted, .value = value}.note();
}

// Client 1 reads and is paused; clients 2 and 3 count; client 4 holds the lock and has read.
LockHistory paused_counter(int permits = 1) {
  LockHistory h(permits);
  h.acquire(5, 1).ok(6, 1).add(6, 1, reads(1, 0));
  h.acquire(1100, 2).ok(1101, 2).add(1101, 2, reads(2, 0)).add(1102, 2, writes(2, 1));
  h.release(1103, 2).info(1104, 2);
  h.acquire(1200, 3).ok(1201, 3).add(1201, 3, reads(3, 1)).add(1202, 3, writes(3, 2));
  h.release(1203, 3).ok(1204, 3);
  h.acquire(1300, 4).ok(1301, 4).add(1301, 4, reads(4, 2));
  return h;
}

TEST(NoLostUpdate, AKnockOnLossNamesTheCulprit) {
  const auto found =
      updates(paused_counter().add(1400, 1, writes(1, 1)).add(1500, 4, writes(4, 3))).violations;
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].processes, clients({1, 3}));
  EXPECT_EQ(found[1].processes, clients({1, 4}));
  EXPECT_EQ(found[1].since, 5ms);
}

TEST(NoLostUpdate, ARefusedWriteLosesNothing) {
  EXPECT_EQ(updates(paused_counter().add(1400, 1, writes(1, 1, false)).add(1500, 4, writes(4, 3))).result,
            held);
}

TEST(NoLostUpdate, NeedsAnExclusiveLockAndTwoWrites) {
  EXPECT_EQ(updates(paused_counter(2)).result, skipped);
  EXPECT_EQ(updates(LockHistory().acquire(0, 1).ok(1, 1).add(2, 1, writes(1, 1))).result, unknown);
}

TEST(FenceOrder, ALaterGrantNeedsAHigherFence) {
  for (const int fence : {6, 7, 8}) {
    LockHistory h;
    h.acquire(0, 1, ab).ok(1, 1, {.fence = 7});
    h.acquire(1, 2, b).ok(2, 2, {.fence = fence});
    EXPECT_EQ(fences(h).result, fence > 7 ? held : violated);
  }
}

TEST(FenceOrder, OrdersNeitherLapsedNorNestedNorUnknownAcquiresNorOtherKeys) {
  LockHistory h;
  h.acquire(0, 1);
  h.acquire(1, 2).ok(2, 2, {.fence = 2}).ok(3, 1, {.fence = 1, .lease = 3ms});
  h.acquire(4, 2).ok(5, 2, {.fence = 2});
  h.acquire(6, 3).info(7, 3, {.fence = 9});
  h.acquire(8, 4, b).ok(9, 4, {.fence = 1});
  EXPECT_EQ(fences(h).result, unknown);
  h.acquire(10, 5).ok(11, 5, {.fence = 3});
  EXPECT_EQ(fences(h).result, held);
}

TEST(FenceOrder, IsSkippedWithoutFences) {
  EXPECT_EQ(fences(LockHistory().acquire(0, 1).ok(1, 1)).result, skipped);
}

}  // namespace
}  // namespace lockstep::testing::locks
