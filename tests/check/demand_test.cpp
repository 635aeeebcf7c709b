#include <gtest/gtest.h>

#include "support/written_history.hpp"
#include "worker_history.hpp"

namespace lockstep::testing {
namespace {

bool exceeded(const WrittenHistory& history) {
  const Rules& rules = history.header.rules;
  const auto demand = checks_of(history.header).demand(rules);
  return std::ranges::any_of(history.events, [&](const Event& event) { return demand->feed(rules, event); });
}

bool exceeded_by(WrittenHistory history, std::int64_t ms, const Call& last) {
  return exceeded(history.invoke(ms, 9, last));
}

Call ask(Op op, std::int64_t subject, std::int64_t quantity, int key = 0) {
  return call(op, subject, {{Key{key}, quantity}});
}

TEST(Demand, ALockIsWantedUntilItsReleaseEnds) {
  const Call rival = call(lock::ops::acquire, 2);
  auto h = WrittenHistory({.schema = &lock::schema}).invoke(0, 1, call(lock::ops::acquire, 1));
  EXPECT_TRUE(exceeded_by(h, 1, rival));
  EXPECT_FALSE(exceeded_by(h, 1, ask(lock::ops::acquire, 2, 1, 1)));
  EXPECT_FALSE(exceeded_by(h, 1, {.op = lock::ops::acquire, .probe = true, .items = {Item{}}, .subject = 2}));
  EXPECT_FALSE(exceeded_by(WrittenHistory(h).fail(1, 1), 1, rival));
  h.ok(1, 1).invoke(2, 1, call(lock::ops::acquire, 1)).ok(3, 1);
  EXPECT_FALSE(exceeded(h));
  EXPECT_FALSE(exceeded_by(WrittenHistory(h).add(4, 1, Crashed{}), 4, rival));
  EXPECT_TRUE(exceeded_by(
      h.invoke(4, 1, call(lock::ops::release, 1)).ok(5, 1).invoke(6, 1, call(lock::ops::release, 1)), 6,
      rival));
  EXPECT_FALSE(exceeded_by(h.ok(7, 1), 7, rival));
}

TEST(Demand, ASemaphoreNeedsMoreTokensThanPermits) {
  auto h = WrittenHistory(with({.schema = &lock::schema}, lock::permits, 2))
               .invoke(0, 1, call(lock::ops::acquire, 1))
               .invoke(0, 2, call(lock::ops::acquire, 2));
  EXPECT_FALSE(exceeded(h));
  EXPECT_TRUE(exceeded_by(h, 0, call(lock::ops::acquire, 3)));
}

TEST(Demand, StockCountsEachOrderOnceInItsRound) {
  auto h = WrittenHistory({.schema = &stock::schema}).invoke(0, 1, ask(stock::ops::fill, 0, 5)).ok(1, 1);
  h.invoke(2, 1, ask(stock::ops::deduct, 1, 3))
      .info(3, 1)
      .invoke(4, 1, ask(stock::ops::deduct, 1, 3))
      .ok(5, 1);
  EXPECT_FALSE(exceeded_by(h, 6, ask(stock::ops::deduct, 2, 2)));
  EXPECT_TRUE(exceeded_by(h, 6, ask(stock::ops::deduct, 2, 3)));
  EXPECT_TRUE(exceeded_by(h, 6, call(stock::ops::transfer, 2, {{Key{0}, 3}, {Key{1}, 3}})));
  EXPECT_FALSE(exceeded_by(h, 6, call(stock::ops::transfer, 2, {{Key{1}, 3}, {Key{0}, 3}})));
  h.add(6, 0, PhaseChange{Phase::settled}).invoke(7, 1, ask(stock::ops::fill, 0, 5)).ok(8, 1);
  EXPECT_FALSE(exceeded_by(h, 9, ask(stock::ops::deduct, 2, 5)));
}

TEST(Demand, AUserMayAskForTooMuch) {
  const auto order = [](std::int64_t id, std::int64_t user) {
    return Call{.op = stock::ops::deduct, .items = {Item{}}, .subject = id, .values = {user}};
  };
  auto h = WrittenHistory(with({.schema = &stock::schema}, stock::per_user, 1)).invoke(0, 1, order(1, 1));
  EXPECT_FALSE(exceeded_by(h, 1, order(2, 2)));
  EXPECT_TRUE(exceeded_by(h, 1, order(2, 1)));
}

TEST(Demand, ALimiterCountsCostWithinAWindow) {
  auto h = WrittenHistory(with({.schema = &limiter::schema}, limiter::limit, 3, limiter::window, 100ms));
  h.invoke(0, 1, ask(limiter::ops::allow, 1, 2));
  EXPECT_FALSE(exceeded_by(h, 99, ask(limiter::ops::allow, 2, 1)));
  EXPECT_TRUE(exceeded_by(h, 99, ask(limiter::ops::allow, 2, 2)));
  EXPECT_FALSE(exceeded_by(h, 99, ask(limiter::ops::allow, 2, 2, 1)));
  EXPECT_FALSE(exceeded_by(h, 100, ask(limiter::ops::allow, 2, 2)));
}

TEST(Demand, ABucketRefills) {
  auto h = WrittenHistory(with({.schema = &limiter::schema}, limiter::contract, limiter::Contract::bucket,
                               limiter::limit, 2, limiter::window, 100ms, limiter::burst, 4));
  h.invoke(0, 1, ask(limiter::ops::allow, 1, 4));
  EXPECT_TRUE(exceeded_by(h, 49, ask(limiter::ops::allow, 2, 1)));
  EXPECT_FALSE(exceeded_by(h, 50, ask(limiter::ops::allow, 2, 1)));
}

TEST(Demand, ARegisterNeedsAnOverlapWithAWrite) {
  auto h = WrittenHistory({.schema = &cas_register::schema}).invoke(0, 1, call(cas_register::ops::read));
  EXPECT_FALSE(exceeded_by(h, 1, call(cas_register::ops::read)));
  EXPECT_TRUE(exceeded_by(h, 1, call(cas_register::ops::cas, 1)));
  EXPECT_FALSE(exceeded_by(h.ok(1, 1), 1, call(cas_register::ops::write, 1)));
}

TEST(Demand, AQueueOfWorkersNeedsATaskThatOneOfTwoStarts) {
  const auto starts = [](WrittenHistory h) {
    return exceeded(h.add(9, 2, orders::report_of(queue::notes::started)));
  };
  auto two = orders::with_worker().invoke(2, 3, call(queue::ops::consume)).ok(2, 3);
  EXPECT_FALSE(exceeded(two));
  EXPECT_TRUE(starts(two));
  EXPECT_FALSE(starts(orders::with_worker()));
  EXPECT_FALSE(starts(WrittenHistory(two).add(3, 3, Crashed{})));
  EXPECT_FALSE(starts(two.add(3, 0, PhaseChange{Phase::recovery})));
}

TEST(Demand, AQueueNeedsTwoClientsAtWork) {
  auto h = WrittenHistory({.schema = &queue::schema}).invoke(0, 1, call(queue::ops::claim));
  EXPECT_FALSE(exceeded_by(WrittenHistory(h).fail(1, 1), 2, call(queue::ops::claim)));
  EXPECT_TRUE(exceeded_by(h.ok(1, 1, {.value = 1}), 2, call(queue::ops::claim)));
  EXPECT_FALSE(exceeded_by(h.invoke(2, 1, call(queue::ops::finish, 1)).ok(3, 1), 4, call(queue::ops::claim)));
}

}  // namespace
}  // namespace lockstep::testing
