#include "finished_tasks.hpp"

namespace lockstep::testing::orders {
namespace {

// Client 2 has claimed task 1, until 110 ms.
WrittenHistory at_work() {
  WrittenHistory h({.schema = &queue::schema, .keys = {"q"}, .ttl = 100ms});
  return h.invoke(0, 1, call(queue::ops::put, 1))
      .ok(1, 1)
      .invoke(10, 2, call(queue::ops::claim))
      .ok(11, 2, {.value = 1});
}
WrittenHistory finishing() { return at_work().invoke(20, 2, call(queue::ops::finish, 1)); }
Judged handed_out(WrittenHistory h, std::int64_t task = 1) {
  return h.invoke(200, 3, call(queue::ops::claim)).ok(201, 3, {.value = task}).judge(queue::single_claim());
}

TEST(FinishedTask, IsNotHandedOutAgain) {
  const Judged judged = handed_out(finishing().ok(21, 2));
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(judged.violations[0].summary,
            "Client 3 was given task1 from \"q\" at 0.201s, although client 2 had finished it at 0.021s, "
            "within its claim.");
  EXPECT_EQ(sorted_numbers(judged.violations[0].calls), (std::vector{2, 3, 4}));
  EXPECT_EQ(handed_out(finishing().ok(21, 2), 2).result, Result::held);
}

TEST(FinishedTask, MayReturnUnlessItsFinishEndedOkWithinItsClaim) {
  EXPECT_EQ(handed_out(finishing().ok(107, 2)).result, Result::violated);
  EXPECT_EQ(handed_out(finishing().ok(108, 2)).result, Result::held);
  EXPECT_EQ(handed_out(finishing().fail(21, 2)).result, Result::held);
  EXPECT_EQ(handed_out(finishing().info(21, 2)).result, Result::held);
}

TEST(FinishedTask, MayGoToAClaimThatBeganBeforeTheFinishEnded) {
  auto h = finishing().invoke(21, 3, call(queue::ops::claim)).ok(22, 2).ok(30, 3, {.value = 1});
  EXPECT_EQ(h.judge(queue::single_claim()).result, Result::held);
}

TEST(FinishedTask, CountsFromItsFirstFinish) {
  auto h = finishing().invoke(21, 4, call(queue::ops::claim)).ok(22, 2).ok(23, 4, {.value = 1});
  h.invoke(24, 3, call(queue::ops::claim))
      .invoke(25, 4, call(queue::ops::finish, 1))
      .ok(26, 4)
      .ok(27, 3, {.value = 1});
  EXPECT_EQ(h.judge(queue::single_claim()).result, Result::violated);
}

// Workers claim and finish. A task goes out only when no claim of it runs, so no other rule can be broken.
WrittenHistory careless_queue_history(Dice& dice) {
  WrittenHistory h({.schema = &queue::schema, .keys = {"q"}, .ttl = 12ms});
  std::map<int, Op> in_call;
  std::map<int, std::int64_t> tasks;  // by client, until its finish begins
  std::int64_t ms = 0;
  for (int steps = 6 + dice.below(24); steps > 0 || !in_call.empty(); --steps, ms += dice.below(3)) {
    const int client = 1 + dice.below(3);
    const auto running = in_call.extract(client);
    const std::int64_t task = 1 + dice.below(2);
    if (running.empty()) {
      if (steps <= 0) continue;
      const auto held = tasks.extract(client);
      h.invoke(ms, client, held.empty() ? call(queue::ops::claim) : call(queue::ops::finish, held.mapped()));
      in_call[client] = held.empty() ? queue::ops::claim : queue::ops::finish;
    } else if (running.mapped() == queue::ops::finish) {
      h.complete(ms, client, dice.one_of(std::array{Outcome::ok, Outcome::ok, Outcome::fail, Outcome::info}));
    } else if (std::ranges::any_of(tasks, [&](const auto& held) { return held.second == task; })) {
      h.fail(ms, client);
    } else {
      h.ok(ms, client, {.value = tasks[client] = task});
    }
  }
  return h;
}

TEST(FinishedTask, AgreesWithTryingEveryPairOfClaims) {
  Verdicts verdicts;
  check_property(2000, [&] {
    Dice dice(drawn_seed());
    const WrittenHistory h = careless_queue_history(dice);
    RC_ASSERT(verdicts.count(h.judge(queue::single_claim())) == finished_task_returns(h));
  });
  verdicts.expect_plenty_of_both();
}

}  // namespace
}  // namespace lockstep::testing::orders
