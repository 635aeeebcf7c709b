#include "check/demand.hpp"

#include <gtest/gtest.h>

#include "support/written_history.hpp"

namespace lockstep::testing {
namespace {

bool exceeded(const WrittenHistory& history) {
  Demand demand(history.header.rules);
  for (const Event& event : history.events) demand.feed(event);
  return demand.exceeded();
}

bool exceeded_by(WrittenHistory history, std::int64_t ms, const Call& last) {
  return exceeded(history.invoke(ms, 9, last));
}

Call ask(Op op, std::int64_t subject, std::int64_t quantity, int key = 0) {
  return call(op, subject, {{Key{key}, quantity}});
}

TEST(Demand, ALockIsWantedUntilItsReleaseEnds) {
  const Call rival = call(Op::acquire, 2);
  auto h = WrittenHistory({}).invoke(0, 1, call(Op::acquire, 1));
  EXPECT_TRUE(exceeded_by(h, 1, rival));
  EXPECT_FALSE(exceeded_by(h, 1, ask(Op::acquire, 2, 1, 1)));
  EXPECT_FALSE(exceeded_by(h, 1, {.op = Op::acquire, .probe = true, .items = {Item{}}, .subject = 2}));
  EXPECT_FALSE(exceeded_by(WrittenHistory(h).fail(1, 1), 1, rival));
  h.ok(1, 1).invoke(2, 1, call(Op::acquire, 1)).ok(3, 1);
  EXPECT_FALSE(exceeded(h));
  EXPECT_FALSE(exceeded_by(WrittenHistory(h).add(4, 1, Crashed{}), 4, rival));
  EXPECT_TRUE(exceeded_by(h.invoke(4, 1, call(Op::release, 1)).ok(5, 1).invoke(6, 1, call(Op::release, 1)), 6,
                          rival));
  EXPECT_FALSE(exceeded_by(h.ok(7, 1), 7, rival));
}

TEST(Demand, ASemaphoreNeedsMoreTokensThanPermits) {
  auto h =
      WrittenHistory({.permits = 2}).invoke(0, 1, call(Op::acquire, 1)).invoke(0, 2, call(Op::acquire, 2));
  EXPECT_FALSE(exceeded(h));
  EXPECT_TRUE(exceeded_by(h, 0, call(Op::acquire, 3)));
}

TEST(Demand, StockCountsEachOrderOnceInItsWave) {
  auto h = WrittenHistory({.workload = Workload::stock}).invoke(0, 1, ask(Op::fill, 0, 5)).ok(1, 1);
  h.invoke(2, 1, ask(Op::deduct, 1, 3)).info(3, 1).invoke(4, 1, ask(Op::deduct, 1, 3)).ok(5, 1);
  EXPECT_FALSE(exceeded_by(h, 6, ask(Op::deduct, 2, 2)));
  EXPECT_TRUE(exceeded_by(h, 6, ask(Op::deduct, 2, 3)));
  EXPECT_TRUE(exceeded_by(h, 6, call(Op::transfer, 2, {{Key{0}, 3}, {Key{1}, 3}})));
  EXPECT_FALSE(exceeded_by(h, 6, call(Op::transfer, 2, {{Key{1}, 3}, {Key{0}, 3}})));
  h.add(6, 0, PhaseChange{Phase::settled}).invoke(7, 1, ask(Op::fill, 0, 5)).ok(8, 1);
  EXPECT_FALSE(exceeded_by(h, 9, ask(Op::deduct, 2, 5)));
}

TEST(Demand, AUserMayAskForTooMuch) {
  const auto order = [](std::int64_t id, std::int64_t user) {
    return Call{.op = Op::deduct, .items = {Item{}}, .subject = id, .user = user};
  };
  auto h = WrittenHistory({.workload = Workload::stock, .per_user = 1}).invoke(0, 1, order(1, 1));
  EXPECT_FALSE(exceeded_by(h, 1, order(2, 2)));
  EXPECT_TRUE(exceeded_by(h, 1, order(2, 1)));
}

TEST(Demand, ALimiterCountsCostWithinAWindow) {
  auto h = WrittenHistory({.workload = Workload::limiter, .limit = 3, .window = 100ms});
  h.invoke(0, 1, ask(Op::allow, 1, 2));
  EXPECT_FALSE(exceeded_by(h, 99, ask(Op::allow, 2, 1)));
  EXPECT_TRUE(exceeded_by(h, 99, ask(Op::allow, 2, 2)));
  EXPECT_FALSE(exceeded_by(h, 99, ask(Op::allow, 2, 2, 1)));
  EXPECT_FALSE(exceeded_by(h, 100, ask(Op::allow, 2, 2)));
}

TEST(Demand, ABucketRefills) {
  auto h = WrittenHistory(
      {.workload = Workload::limiter, .contract = Contract::bucket, .limit = 2, .window = 100ms, .burst = 4});
  h.invoke(0, 1, ask(Op::allow, 1, 4));
  EXPECT_TRUE(exceeded_by(h, 49, ask(Op::allow, 2, 1)));
  EXPECT_FALSE(exceeded_by(h, 50, ask(Op::allow, 2, 1)));
}

TEST(Demand, ARegisterNeedsAnOverlapWithAWrite) {
  auto h = WrittenHistory({.workload = Workload::cas_register}).invoke(0, 1, call(Op::read));
  EXPECT_FALSE(exceeded_by(h, 1, call(Op::read)));
  EXPECT_TRUE(exceeded_by(h, 1, call(Op::cas, 1)));
  EXPECT_FALSE(exceeded_by(h.ok(1, 1), 1, call(Op::write, 1)));
}

TEST(Demand, AQueueNeedsTwoClientsAtWork) {
  auto h = WrittenHistory({.workload = Workload::queue}).invoke(0, 1, call(Op::claim));
  EXPECT_FALSE(exceeded_by(WrittenHistory(h).fail(1, 1), 2, call(Op::claim)));
  EXPECT_TRUE(exceeded_by(h.ok(1, 1, {.value = 1}), 2, call(Op::claim)));
  EXPECT_FALSE(exceeded_by(h.invoke(2, 1, call(Op::finish, 1)).ok(3, 1), 4, call(Op::claim)));
}

}  // namespace
}  // namespace lockstep::testing
