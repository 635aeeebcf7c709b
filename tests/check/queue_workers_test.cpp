#include <ranges>
#include <span>

#include <gmock/gmock.h>

#include "worker_history.hpp"

namespace lockstep::testing::orders {
namespace {

using ::testing::HasSubstr;
namespace notes = queue::notes;

// Client 2 works on task 1, under a lease until 110 ms.
WrittenHistory handling() { return with_worker().add(10, 2, report_of(notes::started, 1, 110)); }
WrittenHistory handled(std::int64_t ms = 20) { return handling().add(ms, 2, report_of(notes::finished)); }
WrittenHistory restarted(WrittenHistory h, std::int64_t ms, std::int64_t until = 1000) {
  return h.add(ms, 3, report_of(notes::started, 1, until));
}
Result single(const WrittenHistory& h) { return h.judge(queue::single_claim()).result; }
Judged drained(WrittenHistory h) {
  return h.add(2000, 0, PhaseChange{Phase::settled}).judge(queue::no_lost_task());
}
std::string only_summary(const Judged& judged) {
  EXPECT_EQ(judged.violations.size(), 1U);
  return judged.violations.empty() ? "" : judged.violations.front().summary;
}
Judged bounded(WrittenHistory h, const Parameter<std::int64_t>& bound, std::int64_t most) {
  h.header.rules.parameters.set(bound, most);
  return h.judge(queue::task_bounds());
}

TEST(Workers, ATaskMustBeFinishedOrDead) {
  EXPECT_EQ(drained(handled()).result, Result::held);
  EXPECT_THAT(only_summary(drained(with_worker())), HasSubstr("Nobody ever received it."));
  EXPECT_THAT(only_summary(drained(handling().add(20, 2, Crashed{}))), HasSubstr("Client 2 started it"));
  auto second = handled().invoke(30, 1, call(queue::ops::put, 2)).ok(31, 1);
  EXPECT_EQ(drained(second).result, Result::violated);
  EXPECT_EQ(drained(second.add(40, 2, report_of(notes::dead, 2))).result, Result::held);
}

TEST(Workers, EarnNoPassWithoutWork) {
  EXPECT_EQ(drained(with_worker().add(40, 2, report_of(notes::dead))).result, Result::unknown);
  EXPECT_EQ(single(with_worker()), Result::unknown);
  EXPECT_EQ(single(restarted(with_worker(), 50, 40)), Result::unknown);
  EXPECT_EQ(bounded(with_worker(), queue::max_dead, 0).result, Result::unknown);
}

TEST(Workers, ALeaseThatEndedBeforeThePutTakesAFaultOrGivesNoPass) {
  auto h = handled().invoke(200, 1, call(queue::ops::put, 2)).ok(201, 1);
  h.add(202, 2, report_of(notes::started, 2, 100));
  EXPECT_TRUE(h.judge(queue::single_claim()).conclusion.unjudged);
  EXPECT_EQ(single(h.fault(0, 5, 2, "gc-pause")), Result::held);
}

TEST(Workers, ALostTaskNamesTheWorkerThatMetAFault) {
  const Judged judged = drained(with_worker().fault(5, 5, 2, "client-crash").fault(5, 5, 4, "client-crash"));
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(sorted_numbers(judged.violations[0].processes), (std::vector{1, 2}));
}

TEST(Workers, DoNotShareATaskWhileItsLeaseHolds) {
  EXPECT_EQ(
      only_summary(restarted(handling(), 107).judge(queue::single_claim())),
      "Client 3 reported task1 started on \"q\" at 0.107s, while client 2 was still working on it under "
      "a lease that ran until 0.110s.");
  EXPECT_EQ(single(restarted(handling(), 108)), Result::held);
  EXPECT_EQ(single(restarted(handling().add(20, 2, Crashed{}), 50)), Result::held);
  EXPECT_EQ(single(restarted(handling(), 50, 40)), Result::held);
}

TEST(Workers, ARenewalMovesItsOwnLeaseEitherWay) {
  EXPECT_EQ(single(restarted(handling().add(60, 2, report_of(notes::renewed, 1, 160)), 150)),
            Result::violated);
  EXPECT_EQ(single(restarted(handling().add(60, 4, report_of(notes::renewed, 1, 160)), 150)), Result::held);
  EXPECT_EQ(single(restarted(handling().add(60, 2, report_of(notes::renewed, 1, 0)), 70)), Result::held);
}

TEST(Workers, AFinishedTaskReturnsOnlyWithAReason) {
  EXPECT_THAT(only_summary(restarted(handled(), 200).judge(queue::single_claim())),
              HasSubstr("client 2 had finished it at 0.020s"));
  EXPECT_EQ(single(restarted(handled(85), 200)), Result::violated);
  EXPECT_EQ(single(restarted(handled(86), 200)), Result::held);
  EXPECT_EQ(single(restarted(handled().fault(20, 20, 2, "connection-kill"), 200)), Result::held);
  EXPECT_EQ(single(restarted(handled().stall(20, 150), 200)), Result::held);
  EXPECT_EQ(single(restarted(handled().fault(10, 19, 2, "overstay"), 200)), Result::violated);
  EXPECT_EQ(single(restarted(handled().fault(20, 20, 0, "ttl-expiry", {}, true), 200)), Result::violated);
  EXPECT_EQ(single(restarted(handled(), 200).fault(201, 202, 2, "gc-pause")), Result::violated);
}

TEST(Workers, AReportThatFitsNothingIsAViolation) {
  const auto summary = [](WrittenHistory h, const Note& note) {
    return only_summary(h.add(50, 2, note).judge(queue::single_claim()));
  };
  for (const NoteSpec* kind : queue::schema.notes)
    EXPECT_THAT(summary(handling(), report_of(*kind, 9)), HasSubstr("nobody had put it there"));
  EXPECT_THAT(summary(with_worker(), Reported{&notes::started, 1, Key{1}}.note()), HasSubstr("on \"other\""));
  EXPECT_THAT(summary(with_worker(), report_of(notes::renewed)), HasSubstr("nobody had started it"));
  EXPECT_THAT(summary(with_worker(), report_of(notes::finished)), HasSubstr("was not working on it"));
  EXPECT_THAT(summary(handled(), report_of(notes::finished)), HasSubstr("was not working on it"));
  EXPECT_TRUE(
      handled().invoke(30, 3, call(queue::ops::claim)).judge(queue::single_claim()).conclusion.unjudged);
}

TEST(TaskBounds, EachAllowsItsNumberAndNoMore) {
  auto h = restarted(handled(), 200).add(210, 3, report_of(notes::finished));
  h.add(220, 3, report_of(notes::dead)).add(230, 2, report_of(notes::dead));
  EXPECT_EQ(h.judge(queue::task_bounds()).result, Result::skipped);
  for (const auto& bound : {queue::max_redeliveries, queue::max_finished_twice, queue::max_dead}) {
    EXPECT_THAT(only_summary(bounded(h, bound, 0)), HasSubstr("queue." + std::string(bound.name) + " is 0."));
    EXPECT_EQ(bounded(h, bound, 1).result, Result::held);
  }
}

TEST(TaskBounds, CountsTheClaimsAndFinishesThatEndedOk) {
  WrittenHistory h({.schema = &queue::schema, .keys = {"q"}, .ttl = 100ms});
  h.invoke(0, 1, call(queue::ops::put, 1)).ok(0, 1).invoke(0, 1, call(queue::ops::claim)).info(0, 1);
  for (const Outcome outcome : {Outcome::fail, Outcome::info, Outcome::ok, Outcome::ok}) {
    EXPECT_EQ(counts_of(h).at("tasks_finished_twice"), 0);
    h.invoke(1, 2, call(queue::ops::claim)).ok(1, 2, {.value = 1});
    h.invoke(1, 2, call(queue::ops::finish, 1)).complete(1, 2, outcome);
  }
  EXPECT_EQ(
      counts_of(h),
      (NamedCounts{{"deliveries", 4}, {"redeliveries", 3}, {"tasks_finished_twice", 1}, {"dead_tasks", 0}}));
}

TEST(TaskBounds, ATaskThatIsNoLongerRememberedGivesNoPass) {
  WrittenHistory h = handled();
  for (std::int64_t task = 2; task <= 50'001; ++task)
    h.invoke(30, 1, call(queue::ops::put, task)).fail(30, 1);
  h = restarted(std::move(h), 200);
  EXPECT_TRUE(h.judge(queue::single_claim()).conclusion.unjudged);
  EXPECT_TRUE(bounded(std::move(h), queue::max_redeliveries, 0).conclusion.unjudged);
}

constexpr std::int64_t careless_tasks = 2;

// Workers take any task at any time, one each. They renew, finish, give up and crash.
WrittenHistory careless_workers(Dice& dice) {
  WrittenHistory h = with_worker().invoke(1, 1, call(queue::ops::put, careless_tasks)).ok(1, 1);
  std::array<std::pair<int, std::int64_t>, 3> workers = {{{2, 0}, {3, 0}, {4, 0}}};  // client and task
  int highest = 4;
  for (std::int64_t ms = 1, steps = 2 + dice.below(12); steps > 0; --steps, ms += dice.below(40)) {
    auto& [client, task] = workers.at(dice.below(3));
    if (dice.one_in(12)) {
      h.add(ms, std::exchange(client, ++highest), Crashed{});
      task = 0;
    } else if (dice.one_in(10)) {
      h.add(ms, client, report_of(notes::dead, 1 + dice.below(careless_tasks)));
    } else if (task == 0) {
      task = 1 + dice.below(careless_tasks);
      h.add(ms, client, report_of(notes::started, task, ms - 10 + dice.below(100)));
    } else if (dice.one_in(4)) {
      h.add(ms, client, report_of(notes::renewed, task, ms + dice.below(100)));
    } else {
      h.add(ms, client, report_of(notes::finished, std::exchange(task, 0)));
    }
  }
  return h;
}

std::int64_t reports_in(std::span<const Event> events, const NoteSpec& kind, std::int64_t task) {
  return std::ranges::count_if(events, [&](const Event& event) {
    const auto reported = Reported::of(event);
    return reported && reported->is(kind) && reported->subject == task;
  });
}

// Looks back from the end of the events for the last word on that client's lease.
Time lease_end_after(std::span<const Event> events, Process client, std::int64_t task) {
  for (const Event& event : events | std::views::reverse) {
    const auto reported = Reported::of(event);
    if (event.process == client && event.as<Crashed>() != nullptr) break;
    if (!reported || reported->subject != task) continue;
    if (reported->is(notes::dead) || (event.process == client && reported->is(notes::finished))) break;
    if (event.process == client) return reported->until;
  }
  return Time::zero();
}

// Whether the event that follows these may not start the task.
bool forbids_start(std::span<const Event> before, std::int64_t task, Time now) {
  const bool may_return =
      reports_in(before, notes::started, task) != 1 || std::ranges::any_of(before, &Event::as<Crashed>);
  for (std::size_t index = 0; index < before.size(); ++index) {
    const Event& event = before[index];
    if (now + clock_slack < lease_end_after(before, event.process, task)) return true;
    const bool finishes = reports_in(before.subspan(index, 1), notes::finished, task) == 1;
    if (finishes && !may_return &&
        event.time + 25ms <= lease_end_after(before.first(index), event.process, task))
      return true;
  }
  return false;
}

TEST(Workers, SingleClaimAgreesWithLookingBackFromEveryStart) {
  Verdicts verdicts;
  check_property(3000, [&] {
    Dice dice(drawn_seed());
    const WrittenHistory h = careless_workers(dice);
    std::size_t forbidden = 0;
    for (std::size_t index = 0; index < h.events.size(); ++index) {
      const Time now = h.events[index].time;
      const auto start = Reported::of(h.events[index]);
      if (start && start->is(notes::started) && now + clock_slack < start->until &&
          forbids_start(std::span(h.events).first(index), start->subject, now))
        ++forbidden;
    }
    const Judged judged = h.judge(queue::single_claim());
    verdicts.count(judged);
    RC_ASSERT(judged.violations.size() == forbidden);
  });
  verdicts.expect_plenty_of_both();
}

TEST(Workers, LossesCountsAndBoundsAgreeWithCountingEachTasksReports) {
  Verdicts verdicts;
  check_property(2000, [&] {
    Dice dice(drawn_seed());
    const WrittenHistory h = careless_workers(dice);
    NamedCounts counts;
    std::size_t lost = 0;
    std::int64_t most_starts = 0;
    for (std::int64_t task = 1; task <= careless_tasks; ++task) {
      const std::int64_t starts = reports_in(h.events, notes::started, task);
      const std::int64_t finishes = reports_in(h.events, notes::finished, task);
      const bool dead = reports_in(h.events, notes::dead, task) > 0;
      most_starts = std::max(most_starts, starts);
      counts["deliveries"] += starts;
      counts["redeliveries"] += std::max<std::int64_t>(starts - 1, 0);
      counts["tasks_finished_twice"] += finishes > 1 ? 1 : 0;
      counts["dead_tasks"] += dead ? 1 : 0;
      lost += finishes == 0 && !dead ? 1 : 0;
    }
    RC_ASSERT(counts_of(h) == counts);
    RC_ASSERT(drained(h).violations.size() == lost);
    RC_ASSERT(verdicts.count(bounded(h, queue::max_redeliveries, 1)) == (most_starts > 2));
    RC_ASSERT(bounded(h, queue::max_dead, 1).violations.empty() == (counts["dead_tasks"] <= 1));
  });
  verdicts.expect_plenty_of_both();
}

}  // namespace
}  // namespace lockstep::testing::orders
