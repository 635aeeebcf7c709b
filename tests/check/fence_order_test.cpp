#include <gtest/gtest.h>

#include "lock_history.hpp"

namespace lockstep::testing::locks {
namespace {

// Client 1 has been waiting since before client 2 was given fence 5.
WrittenHistory overtaken_waiter(int permits = 1, Duration lease = 1s) {
  LockHistory h(permits);
  h.acquire(0, 1);
  return h.acquire(10, 2).ok(20, 2, {.fence = 5, .lease = lease});
}
Result waiter_gets(WrittenHistory h, std::int64_t fence, std::int64_t ms = 50) {
  return h.ok(ms, 1, {.fence = fence}).judge(lock::fence_order()).result;
}

TEST(FenceSequence, NoTwoGrantsShareAFence) {
  EXPECT_EQ(waiter_gets(overtaken_waiter(), 5), Result::violated);
  EXPECT_EQ(waiter_gets(overtaken_waiter(), 5, 5000), Result::violated);
  EXPECT_EQ(waiter_gets(overtaken_waiter(2), 5), Result::violated);
}

TEST(FenceSequence, OfTwoGrantsWithTimeLeftTheLaterHasTheHigherFence) {
  EXPECT_NE(waiter_gets(overtaken_waiter(), 6), Result::violated);
  EXPECT_EQ(waiter_gets(overtaken_waiter(), 4, 997), Result::violated);
  EXPECT_NE(waiter_gets(overtaken_waiter(), 4, 998), Result::violated);
  EXPECT_NE(waiter_gets(overtaken_waiter(1, 12ms), 4), Result::violated);
}

TEST(FenceSequence, UnlessBothMayHaveHadTheKeyAtOnce) {
  EXPECT_NE(waiter_gets(overtaken_waiter(2), 4), Result::violated);
  EXPECT_NE(waiter_gets(overtaken_waiter().fault(5, 5, 0, "ttl-expiry", {Key{0}}), 4), Result::violated);
  EXPECT_NE(waiter_gets(overtaken_waiter().fault(5, 6, 0, "server-restart"), 4), Result::violated);
  EXPECT_EQ(waiter_gets(overtaken_waiter().fault(5, 6, 1, "gc-pause"), 4), Result::violated);
}

}  // namespace
}  // namespace lockstep::testing::locks
