#include "every_order.hpp"
#include "finished_tasks.hpp"

namespace lockstep::testing::orders {
namespace {

WrittenHistory queue_history(Duration ttl = 100ms) {
  return WrittenHistory({.schema = &queue::schema, .keys = {"q"}, .ttl = ttl});
}
Call claim() { return call(queue::ops::claim); }
Call finish() { return call(queue::ops::finish, 1); }
// Client 1 has put task 1.
WrittenHistory waiting() { return queue_history().invoke(0, 1, call(queue::ops::put, 1)).ok(1, 1); }
// Client 2 has claimed it, until 110 ms.
WrittenHistory claimed() { return waiting().invoke(10, 2, claim()).ok(11, 2, {.value = 1}); }

Judged lost(WrittenHistory written) {
  return written.add(1000, 0, PhaseChange{Phase::settled}).judge(queue::no_lost_task());
}
Judged claimed_again(WrittenHistory written, std::int64_t ms) {
  return written.invoke(ms, 3, claim()).ok(ms, 3, {.value = 1}).judge(queue::single_claim());
}
Judged refused(WrittenHistory written) {
  return written.invoke(50, 3, claim()).fail(51, 3).judge(queue::make_no_false_refusal);
}

TEST(NoLostTask, AFinishCountsUnlessItFailed) {
  EXPECT_EQ(lost(claimed().invoke(20, 2, finish()).ok(21, 2)).result, Result::held);
  EXPECT_EQ(lost(claimed().invoke(20, 2, finish()).info(21, 2)).result, Result::held);
  EXPECT_EQ(lost(claimed().invoke(20, 2, finish()).fail(21, 2)).result, Result::violated);
}

TEST(NoLostTask, NamesTheClientThatDiedWithTheTask) {
  const Judged judged = lost(claimed().add(12, 2, Crashed{}).invoke(13, 3, claim()).info(14, 3));
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(
      judged.violations[0].summary,
      "Client 1 put task1 on \"q\" at 0.000s, and the queue ran empty without its being finished. Client 2 "
      "claimed it at 0.010s, and it was never handed out again.");
  EXPECT_EQ(sorted_numbers(judged.violations[0].processes), (std::vector{1, 2}));
}

TEST(NoLostTask, NamesTheUnknownClaimThatMayHaveTakenIt) {
  const Judged judged = lost(waiting().invoke(5, 3, claim()).info(6, 3));
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(sorted_numbers(judged.violations[0].processes), (std::vector{1, 3}));
}

TEST(NoLostTask, AnUnknownPutCountsOnceItsTaskIsClaimed) {
  auto h = queue_history().invoke(0, 1, call(queue::ops::put, 1)).info(1, 1);
  EXPECT_EQ(lost(h).result, Result::unknown);
  EXPECT_EQ(lost(h.invoke(2, 2, claim()).ok(3, 2, {.value = 1})).result, Result::violated);
}

TEST(NoLostTask, ATaskStaysFinished) {
  auto h =
      queue_history().invoke(0, 1, call(queue::ops::put, 1)).invoke(1, 2, claim()).ok(2, 2, {.value = 1});
  h.invoke(3, 2, finish()).ok(4, 2).ok(5, 1).invoke(6, 3, claim()).ok(7, 3, {.value = 1});
  EXPECT_EQ(lost(h).result, Result::held);
}

TEST(NoLostTask, NeedsTheDrain) { EXPECT_EQ(claimed().judge(queue::no_lost_task()).result, Result::unknown); }

TEST(SingleClaim, AClaimLapsesTwoMillisecondsEarly) {
  EXPECT_EQ(claimed_again(claimed(), 107).result, Result::violated);
  EXPECT_EQ(claimed_again(claimed(), 108).result, Result::held);
  EXPECT_EQ(claimed_again(waiting().invoke(10, 2, claim()).ok(11, 2, {.lease = 20ms, .value = 1}), 28).result,
            Result::held);
}

TEST(SingleClaim, ItsOwnFinishOrCrashEndsAClaim) {
  EXPECT_EQ(claimed_again(claimed().invoke(20, 2, finish()), 20).result, Result::held);
  EXPECT_EQ(claimed_again(claimed().add(20, 2, Crashed{}), 20).result, Result::held);
  EXPECT_EQ(claimed_again(claimed().invoke(20, 1, finish()), 20).result, Result::violated);
}

TEST(SingleClaim, AClaimThatArrivesLapsedOrUnknownIsNone) {
  auto late = waiting().invoke(2, 3, claim()).invoke(150, 2, claim()).ok(151, 2, {.value = 1});
  EXPECT_EQ(late.ok(152, 3, {.value = 1}).judge(queue::single_claim()).result, Result::held);
  EXPECT_EQ(claimed_again(waiting().invoke(2, 2, claim()).info(3, 2), 4).result, Result::held);
  EXPECT_EQ(waiting().judge(queue::single_claim()).result, Result::unknown);
}

TEST(SingleClaim, NamesTheSweepsThatMadeTwoCopies) {
  auto h = claimed()
               .invoke(120, 4, call(queue::ops::sweep))
               .invoke(120, 5, call(queue::ops::sweep))
               .ok(121, 4)
               .ok(122, 5);
  const Judged judged = claimed_again(h.invoke(130, 1, claim()).ok(131, 1, {.value = 1}), 132);
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(sorted_numbers(judged.violations[0].calls), (std::vector{2, 3, 4, 5, 6}));
}

TEST(QueueRefusals, AWaitingTaskIsReportedOnce) {
  EXPECT_EQ(refused(waiting().invoke(2, 2, claim()).fail(3, 2)).violations.size(), 1U);
  auto gave_up = waiting().invoke(2, 2, claim()).fail(3, 2, {.cause = Cause::gave_up});
  EXPECT_EQ(refused(gave_up.fault(0, 0, 2, "delay")).violations.at(0).at, 51ms);
}

TEST(QueueRefusals, AnyClaimThatCanHaveTakenTheTaskExplainsOne) {
  EXPECT_EQ(refused(claimed()).result, Result::held);
  EXPECT_EQ(refused(waiting().invoke(2, 2, claim())).result, Result::held);
  EXPECT_EQ(refused(waiting().invoke(2, 2, claim()).info(3, 2)).result, Result::held);
  auto early = queue_history().invoke(0, 2, claim()).info(1, 2, {.cause = Cause::timeout, .lingers = true});
  auto quiet = WrittenHistory(early).add(1, 2, Quiet{CallId{1}});
  EXPECT_EQ(refused(early.invoke(2, 1, call(queue::ops::put, 1)).ok(3, 1)).result, Result::held);
  EXPECT_EQ(refused(quiet.invoke(2, 1, call(queue::ops::put, 1)).ok(3, 1)).result, Result::violated);
}

// A queue that sometimes keeps a task that it hands out, or overlooks them all.
struct Queue {
  Dice& dice;
  std::vector<std::int64_t> tasks;
  std::int64_t highest = 0;

  bool crashes() { return dice.one_in(12); }

  Call next() {
    if (highest == 0 || (highest < 3 && dice.one_in(5))) return call(queue::ops::put, ++highest);
    return dice.one_in(3) ? call(queue::ops::finish, 1 + dice.below(highest)) : claim();
  }

  Complete apply(const Call& asked) {
    if (asked.op == queue::ops::put) tasks.push_back(asked.subject);
    if (asked.op == queue::ops::finish && dice.one_in(4)) return {.outcome = Outcome::fail};
    if (asked.op != queue::ops::claim) return {};
    if (tasks.empty() || dice.one_in(4)) return {.outcome = Outcome::fail};
    const std::int64_t task = tasks.back();
    if (dice.one_in(2)) tasks.pop_back();
    return {.value = task};
  }
};

WrittenHistory small_queue_history() {
  Dice dice(drawn_seed());
  WrittenHistory written = queue_history(8ms);
  Queue service{dice};
  const int clients = 1 + dice.below(3);
  play(written, dice, service, clients, 3 + dice.below(10));
  return written;
}

std::int64_t bit(std::int64_t task) { return std::int64_t{1} << task; }

// Tries each reading of the unknown puts and finishes.
bool some_reading_finishes_all(const std::vector<Span>& spans) {
  const auto unknown =
      std::ranges::count(spans, Outcome::info, [](const Span& span) { return span.done.outcome; });
  for (std::int64_t reading = 0; reading < bit(unknown); ++reading) {
    std::int64_t existing = 0;
    std::int64_t finished = 0;
    int place = 0;
    for (const auto& [done, start, end] : spans) {
      if (done.outcome == Outcome::fail || (done.outcome == Outcome::info && (reading & bit(place++)) == 0))
        continue;
      if (done.call.op == queue::ops::put) existing |= bit(done.call.subject);
      if (done.call.op == queue::ops::finish) finished |= bit(done.call.subject);
      if (done.value) existing |= bit(*done.value);
    }
    if ((existing & ~finished) == 0) return true;
  }
  return false;
}

bool claim_runs(const WrittenHistory& written, const Span& span, std::size_t instant) {
  if (!span.done.value || instant < span.end) return false;
  for (std::size_t index = span.end; index <= instant; ++index) {
    const Event& event = written.events[index];
    if (event.process != written.events[span.end].process) continue;
    const auto* invoke = event.as<Invoke>();
    if (invoke != nullptr && invoke->call.op == queue::ops::finish && invoke->call.subject == span.done.value)
      return false;
    if (event.as<Crashed>() != nullptr) return false;
  }
  return written.events[instant].time + 2ms < span.done.started + written.header.rules.ttl;
}

bool some_instant_has_two_claims(const WrittenHistory& written) {
  const std::vector<Span> spans = spans_of(written);
  for (std::size_t instant = 0; instant < written.events.size(); ++instant) {
    std::set<std::optional<std::int64_t>> tasks;
    for (const Span& span : spans) {
      if (claim_runs(written, span, instant) && !tasks.insert(span.done.value).second) return true;
    }
  }
  return false;
}

// The state is the set of tasks that were put and never taken.
std::vector<std::int64_t> queue_step(std::int64_t tasks, const Complete& done) {
  if (done.call.op == queue::ops::put) return {tasks | bit(done.call.subject)};
  if (done.call.op != queue::ops::claim) return {tasks};
  if (done.outcome == Outcome::info) return {tasks & ~bit(1), tasks & ~bit(2), tasks & ~bit(3)};
  if (done.value) return {tasks & ~bit(*done.value)};
  return tasks == 0 ? std::vector{tasks} : std::vector<std::int64_t>{};
}

TEST(NoLostTask, AgreesWithTryingEveryReading) {
  Verdicts verdicts;
  check_property(1000, [&] {
    const WrittenHistory written = small_queue_history();
    RC_ASSERT(verdicts.count(lost(written)) != some_reading_finishes_all(spans_of(written)));
  });
  verdicts.expect_plenty_of_both();
}

TEST(SingleClaim, AgreesWithLookingAtEveryInstant) {
  Verdicts verdicts;
  check_property(1000, [&] {
    const WrittenHistory written = small_queue_history();
    RC_ASSERT(verdicts.count(written.judge(queue::single_claim())) ==
              (some_instant_has_two_claims(written) || finished_task_returns(written)));
  });
  verdicts.expect_plenty_of_both();
}

TEST(QueueRefusals, NeverAccusesWhatSomeOrderExplains) {
  Verdicts verdicts;
  check_property(1000, [&] {
    const WrittenHistory written = small_queue_history();
    if (!verdicts.count(written.judge(queue::make_no_false_refusal))) return;
    RC_ASSERT(!some_order_explains(spans_of(written), queue_step));
  });
  verdicts.expect_plenty_of_both();
}

}  // namespace
}  // namespace lockstep::testing::orders
