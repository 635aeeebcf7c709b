#include <gmock/gmock.h>

#include "check/limiter_model.hpp"

namespace lockstep::testing {
namespace {

using enum Contract;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Two per 100 ms.
struct Traffic : WrittenHistory {
  explicit Traffic(Contract contract) : WrittenHistory(limiter_rules(contract, 2, 100ms)) {}

  // Calls of client 1 that take no time.
  Traffic& admitted(std::initializer_list<int> times, std::int64_t cost = 1) {
    for (const int ms : times) invoke(ms, 1, allow(cost)).ok(ms, 1);
    return *this;
  }
  Traffic& refused(int ms, std::int64_t cost = 1) {
    invoke(ms, 1, allow(cost)).fail(ms, 1);
    return *this;
  }
  Traffic& ticking(Duration resolution) {
    header.rules.parameters.set(limiter::resolution, resolution);
    return *this;
  }
};

Judged rate(const WrittenHistory& history) { return history.judge(limiter::rate_bound()); }
Judged limiter_refusals_in(const WrittenHistory& history) {
  return history.judge(limiter::make_no_false_refusal);
}

TEST(RateBound, CountsCostsAndKeepsKeysApart) {
  for (const Contract contract : all_contracts) {
    SCOPED_TRACE(name_of(contract));
    EXPECT_EQ(rate(Traffic(contract).admitted({10, 11})).result, Result::held);
    EXPECT_EQ(rate(Traffic(contract).admitted({10, 11, 12})).result, Result::violated);
    EXPECT_EQ(rate(Traffic(contract).admitted({10}, 2).admitted({11})).result, Result::violated);
    EXPECT_EQ(rate(Traffic(contract).admitted({10, 11}).invoke(12, 2, allow(1, 1)).ok(12, 2)).result,
              Result::held);
    EXPECT_EQ(rate(Traffic(contract).admitted({10, 11}).invoke(12, 2, allow()).info(12, 2)).result,
              Result::held);
    EXPECT_EQ(rate(Traffic(contract).invoke(10, 1, allow(3)).ok(900, 1)).result, Result::violated);
    EXPECT_EQ(rate(Traffic(contract).refused(10)).result, Result::unknown);
  }
}

TEST(RateBound, ALongCallMayHaveRunAtEitherEnd) {
  for (const Contract contract : all_contracts) {
    Traffic early(contract);
    early.invoke(10, 2, allow());
    early.admitted({210, 211}).ok(212, 2);
    EXPECT_EQ(rate(early).result, Result::held) << name_of(contract);
    EXPECT_EQ(rate(Traffic(contract).admitted({10, 11}).invoke(12, 2, allow()).ok(212, 2)).result,
              Result::held);
  }
}

TEST(RateBound, SlidingGivesWayByTheSlack) {
  EXPECT_EQ(rate(Traffic(sliding).admitted({0, 50, 98})).result, Result::held);
  EXPECT_EQ(rate(Traffic(sliding).admitted({0, 50, 97})).result, Result::violated);
}

TEST(RateBound, LongCallsCannotAllHideInTwoWindows) {
  Traffic history(sliding);
  for (int client = 1; client <= 5; ++client) history.invoke(0, client, allow());
  for (int client = 1; client <= 4; ++client) history.ok(150, client);
  EXPECT_EQ(rate(history).result, Result::held);
  EXPECT_EQ(rate(history.ok(150, 5)).result, Result::violated);
}

TEST(RateBound, AWindowsEdgeBreaksSlidingButNotFixed) {
  EXPECT_EQ(rate(Traffic(fixed).admitted({0, 90, 101, 102})).result, Result::held);
  EXPECT_EQ(rate(Traffic(sliding).admitted({0, 90, 101, 102})).result, Result::violated);
}

TEST(RateBound, AFixedWindowLastsGiveOrTakeTheSlack) {
  EXPECT_EQ(rate(Traffic(fixed).admitted({0, 1, 98})).result, Result::held);
  EXPECT_EQ(rate(Traffic(fixed).admitted({0, 1, 97})).result, Result::violated);
  EXPECT_EQ(rate(Traffic(fixed).admitted({0, 102, 110, 111})).result, Result::held);
  EXPECT_EQ(rate(Traffic(fixed).admitted({0, 103, 110, 111})).result, Result::violated);
}

TEST(RateBound, RefusedAndUnknownCallsMayOpenAFixedWindow) {
  const auto then_an_edge = [](Traffic history) { return rate(history.admitted({290, 291, 301})).result; };
  Traffic lingering(fixed);
  lingering.invoke(0, 2, allow()).info(10, 2, {.cause = Cause::timeout, .lingers = true});
  Traffic quiet_too_soon = lingering;
  quiet_too_soon.add(150, 2, Quiet{CallId{1}});

  EXPECT_EQ(then_an_edge(Traffic(fixed)), Result::violated);
  EXPECT_EQ(then_an_edge(Traffic(fixed).refused(200, 3)), Result::held);
  EXPECT_EQ(then_an_edge(lingering), Result::held);
  EXPECT_EQ(then_an_edge(quiet_too_soon), Result::violated);
}

TEST(RateBound, NoCallOpensAFixedWindowWhileOneIsOpen) {
  EXPECT_EQ(rate(Traffic(fixed).admitted({0, 1}).refused(50).admitted({140, 141, 151})).result,
            Result::violated);
}

TEST(RateBound, AlignedWindowsFollowTheServersClock) {
  Traffic history(aligned);
  history.admitted({40, 45, 60});
  history.header.epoch_ms = 1'700'000'000'050;
  EXPECT_EQ(rate(history).result, Result::held);
  history.header.epoch_ms = 1'700'000'000'038;
  EXPECT_EQ(rate(history).result, Result::held);
  history.header.epoch_ms = 1'700'000'000'037;
  EXPECT_EQ(rate(history).result, Result::violated);
}

TEST(RateBound, ABucketStartsFullAndHoldsNoMoreThanItsBurst) {
  Traffic history(bucket);
  history.header.rules.parameters.set(limiter::burst, 3);
  EXPECT_EQ(rate(Traffic(history).admitted({0, 0, 0, 48, 98})).result, Result::held);
  EXPECT_EQ(rate(Traffic(history).admitted({0, 0, 0, 48, 97})).result, Result::violated);
  EXPECT_EQ(rate(Traffic(history).admitted({0, 900, 900, 900, 900})).result, Result::violated);
}

TEST(RateBound, ABucketThatRefillsSlightlyFastIsCaughtInTheEnd) {
  Traffic history(bucket);
  for (int call = 0; call < 60; ++call) history.admitted({49 * call});
  const Judged judged = rate(history);
  ASSERT_EQ(judged.violations.size(), 1);
  EXPECT_EQ(judged.violations[0].since, 0ms);
  EXPECT_THAT(judged.violations[0].summary, HasSubstr("admitted 54 within 2.597s"));
  EXPECT_THAT(judged.violations[0].summary, HasSubstr("at most 53"));
}

TEST(RateBound, ACoarseClockGivesWayByOneTick) {
  for (const Contract contract : {sliding, fixed}) {
    EXPECT_EQ(rate(Traffic(contract).ticking(20ms).admitted({0, 1, 78})).result, Result::held);
    EXPECT_EQ(rate(Traffic(contract).ticking(20ms).admitted({0, 1, 77})).result, Result::violated);
    EXPECT_EQ(rate(Traffic(contract).ticking(100ms).admitted({0, 1, 2, 3})).result, Result::held);
    EXPECT_EQ(rate(Traffic(contract).ticking(100ms).admitted({0, 1, 2, 3, 4})).result, Result::violated);
    EXPECT_TRUE(rate(Traffic(contract).ticking(1s).admitted({0})).conclusion.unjudged);
  }
}

TEST(RateBound, ReportsAStretchOnceWithAllItsDamage) {
  Traffic history(sliding);
  history.admitted({10, 11, 12, 13}).invoke(20, 2, allow()).ok(30, 2);
  const Judged judged = rate(history.admitted({200, 201, 400, 401, 402}));
  ASSERT_EQ(judged.violations.size(), 2);
  const Violation& first = judged.violations[0];
  EXPECT_EQ(
      first.summary,
      "\"rate:0\" admitted 5 within 20ms, from 0.010s to 0.030s, to clients 1 and 2. In that stretch the "
      "sliding contract (2 per 100ms) allows at most 2.");
  EXPECT_EQ(first.since, 10ms);
  EXPECT_EQ(first.at, 30ms);
  EXPECT_THAT(first.processes, ElementsAre(Process{1}, Process{2}));
  EXPECT_THAT(first.keys, ElementsAre(Key{0}));
  EXPECT_EQ(first.calls.size(), 5);
  EXPECT_EQ(judged.violations[1].since, 400ms);
}

// The key vanished at 30, so the real windows opened at 0, 50, 151 and 252.
TEST(RateBound, AFixedViolationReachesBackToWhereThePhaseWasKnown) {
  const Judged shifted = rate(Traffic(fixed).admitted({0, 50, 140, 151, 245, 252, 253}));
  ASSERT_EQ(shifted.violations.size(), 1);
  EXPECT_EQ(shifted.violations[0].since, 0ms);

  const Judged after_a_lull = rate(Traffic(fixed).admitted({0, 50, 300, 301, 302}));
  ASSERT_EQ(after_a_lull.violations.size(), 1);
  EXPECT_EQ(after_a_lull.violations[0].since, 300ms);
}

TEST(LimiterRefusals, ARefusalIsFalseOnlyIfTheCostSurelyFitted) {
  for (const Contract contract : all_contracts) {
    SCOPED_TRACE(name_of(contract));
    EXPECT_EQ(limiter_refusals_in(Traffic(contract).admitted({10}).refused(12)).result, Result::violated);
    EXPECT_EQ(limiter_refusals_in(Traffic(contract).admitted({10}).refused(12, 2)).result, Result::held);
    EXPECT_EQ(limiter_refusals_in(Traffic(contract).admitted({10, 11}).refused(12)).result, Result::held);
    EXPECT_EQ(limiter_refusals_in(Traffic(contract).refused(10, 3)).result, Result::held);
    auto gave_up = Traffic(contract).invoke(0, 1, allow()).fail(1, 1, {.cause = Cause::gave_up});
    EXPECT_EQ(limiter_refusals_in(gave_up.fault(0, 0, 1, "delay")).result, Result::unknown);
  }
}

TEST(LimiterRefusals, UnknownAndConcurrentCallsMayHaveBeenCharged) {
  for (const Contract contract : all_contracts) {
    SCOPED_TRACE(name_of(contract));
    Traffic history(contract);
    history.invoke(0, 2, allow(2));
    EXPECT_EQ(limiter_refusals_in(Traffic(history).refused(500)).result, Result::held);
    history.info(10, 2, {.cause = Cause::timeout, .lingers = true});
    EXPECT_EQ(limiter_refusals_in(Traffic(history).refused(500)).result, Result::held);
    history.add(490, 2, Quiet{CallId{1}});
    EXPECT_EQ(limiter_refusals_in(Traffic(history).refused(500)).result, Result::held);
    EXPECT_EQ(limiter_refusals_in(Traffic(history).refused(700)).result, Result::violated);

    Traffic overtaken(contract);
    overtaken.invoke(0, 2, allow());
    EXPECT_EQ(limiter_refusals_in(overtaken.admitted({200, 201}).fail(500, 2)).result, Result::held);
  }
}

TEST(LimiterRefusals, ChargesLapseAsTheContractSays) {
  for (const auto& [contract, last_ms] :
       {std::pair{sliding, 112}, {fixed, 112}, {aligned, 102}, {bucket, 61}}) {
    SCOPED_TRACE(name_of(contract));
    const Traffic full = Traffic(contract).admitted({10, 10});
    EXPECT_EQ(limiter_refusals_in(Traffic(full).refused(last_ms)).result, Result::held);
    EXPECT_EQ(limiter_refusals_in(Traffic(full).refused(last_ms + 1)).result, Result::violated);
    EXPECT_EQ(limiter_refusals_in(Traffic(full).ticking(20ms).refused(last_ms + 20)).result, Result::held);
  }
}

TEST(LimiterRefusals, RefusedCallsMayBeChargedButCannotKeepAWindowShut) {
  const auto pestered = [](Contract contract) {
    return limiter_refusals_in(Traffic(contract).admitted({10, 11}).refused(90).refused(91).refused(130))
        .result;
  };
  EXPECT_EQ(pestered(sliding), Result::held);
  EXPECT_EQ(pestered(fixed), Result::violated);
  EXPECT_EQ(pestered(aligned), Result::violated);
  EXPECT_EQ(limiter_refusals_in(Traffic(fixed).admitted({10}).refused(11, 2).refused(12)).result,
            Result::held);
}

TEST(LimiterRefusals, RefusedCallsMayEmptyABucketButNotRunItIntoDebt) {
  const Traffic pestered = Traffic(bucket).admitted({10, 11}).refused(40).refused(45).refused(50);
  EXPECT_EQ(limiter_refusals_in(Traffic(pestered).refused(101)).result, Result::held);
  EXPECT_EQ(limiter_refusals_in(Traffic(pestered).refused(103)).result, Result::violated);
}

TEST(LimiterRefusals, ABucketOnACoarseClockRemembersMoreThanOneBurst) {
  const Traffic kept_empty = Traffic(bucket).ticking(100ms).admitted({0, 0, 50, 100});
  EXPECT_EQ(limiter_refusals_in(Traffic(kept_empty).refused(203)).result, Result::held);
  EXPECT_EQ(limiter_refusals_in(Traffic(kept_empty).refused(253)).result, Result::violated);
}

TEST(LimiterRefusals, SaysHowMuchRoomThereWas) {
  const Judged judged =
      limiter_refusals_in(Traffic(sliding).admitted({10}).invoke(20, 2, allow()).fail(21, 2));
  ASSERT_EQ(judged.violations.size(), 1);
  EXPECT_EQ(judged.violations[0].summary,
            "Client 2 was refused a cost of 1 on \"rate:0\", although the sliding contract (2 per 100ms) had "
            "room for at least 1 from 0.020s to 0.021s, counting every call that may have been charged.");
  EXPECT_EQ(judged.violations[0].since, 20ms);
  EXPECT_THAT(judged.violations[0].processes, ElementsAre(Process{2}));
}

}  // namespace
}  // namespace lockstep::testing
