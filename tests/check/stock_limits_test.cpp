#include <gmock/gmock.h>

#include "check/stock_history.hpp"
#include "workloads/stock/ledger.hpp"

namespace lockstep::testing::sale {
namespace {

using enum Outcome;
using ::testing::Contains;
using ::testing::ElementsAre;

Result overdraft(const StockHistory& history) { return history.judge(stock::no_overdraft()).result; }
Result user_limit(const StockHistory& history) { return history.judge(stock::per_user_limit()).result; }

TEST(NoOverdraft, TellsTheClassicStory) {
  StockHistory history({100});
  history.begin(1, order(1, {{a, 80}})).begin(2, order(2, {{a, 50}})).end(1, ok).end(2, ok);
  history.whole(3, order(3, {{a, 80}}), fail).ends_at({-30});

  const auto violations = history.judge(stock::no_overdraft()).violations;
  ASSERT_EQ(violations.size(), 1);
  EXPECT_EQ(violations[0].summary,
            "Clients 1 and 2 took 130 from \"a\" in orders of 80 and 50, but it held only 100. It ended at "
            "-30. The one too many was order2.");
  EXPECT_EQ(violations[0].since, 0ms);
  EXPECT_EQ(violations[0].at, 5ms);
  EXPECT_THAT(violations[0].processes, ElementsAre(Process{1}, Process{2}));
  EXPECT_THAT(violations[0].keys, ElementsAre(a));
  EXPECT_THAT(violations[0].calls, ElementsAre(CallId{1}, CallId{2}, CallId{3}, CallId{5}));
}

TEST(NoOverdraft, AllowsTheLastItemAndNoMoreWithoutAFinalRead) {
  StockHistory history({10});
  EXPECT_EQ(overdraft(history.whole(1, order(1, {{a, 10}}), ok)), Result::held);
  EXPECT_EQ(overdraft(history.whole(1, order(2, {{a, 1}}), ok)), Result::violated);
}

TEST(NoOverdraft, CountsAnOrderOnceAndAnUnknownOneNotAtAll) {
  StockHistory history({10});
  history.whole(1, order(1, {{a, 10}}), ok).whole(2, order(1, {{a, 10}}), ok);
  EXPECT_EQ(overdraft(history.whole(1, order(2, {{a, 5}}), info).ends_at({0})), Result::held);
}

TEST(NoOverdraft, CreditsARefundUnlessEveryAttemptFails) {
  const Call first = order(1, {{a, 10}});
  for (const Outcome outcome : {ok, info, fail}) {
    StockHistory history({10});
    history.whole(1, first, ok).begin(1, refund(first)).whole(2, order(2, {{a, 10}}), ok).end(1, outcome);
    history.whole(1, refund(first), fail);
    EXPECT_EQ(overdraft(history), outcome == fail ? Result::violated : Result::held);
  }
}

TEST(NoOverdraft, IsNotFixedByALaterCredit) {
  StockHistory history({0, 5});
  history.whole(1, order(1, {{a, 5}}), ok).whole(2, transfer(2, b, a, 5), ok).ends_at({0, 0});
  EXPECT_EQ(overdraft(history), Result::violated);
}

TEST(NoOverdraft, BlamesANegativeEndOnTheUnknownOrderToo) {
  StockHistory history({10});
  history.whole(4, order(1, {{a, 50}}), info).ends_at({-40});
  const auto violations = history.judge(stock::no_overdraft()).violations;
  ASSERT_EQ(violations.size(), 1);
  EXPECT_EQ(violations[0].summary, "\"a\" began at 10 and ended at -40, although the confirmed orders fit.");
  EXPECT_THAT(violations[0].processes, ElementsAre(Process{4}));
}

TEST(NoOverdraft, JudgesEachRoundByItself) {
  StockHistory history({1});
  history.whole(1, order(1, {{a, 2}}), ok).ends_at({-1});
  history.fill({1}).whole(2, order(2, {{a, 1}}), ok).ends_at({0});
  history.fill({1}).whole(3, order(3, {{a, 2}}), ok).ends_at({-1});
  const auto violations = history.judge(stock::no_overdraft()).violations;
  ASSERT_EQ(violations.size(), 2);
  EXPECT_THAT(violations[1].processes, ElementsAre(Process{3}));
}

TEST(NoOverdraft, ReportsALongOverdraftOnceAndBriefly) {
  StockHistory history({100});
  for (int number = 1; number <= 1000; ++number) history.whole(1, order(number, {{a, 1}}), ok);
  const auto violations = history.judge(stock::no_overdraft()).violations;
  ASSERT_EQ(violations.size(), 1);
  EXPECT_EQ(
      violations[0].summary,
      "Client 1 took 101 from \"a\" in 101 orders, but it held only 100. The one too many was order101.");
  EXPECT_LE(violations[0].calls.size(), 24);
  EXPECT_THAT(violations[0].calls, Contains(CallId{102}));
}

TEST(NoOverdraft, NeedsASaleFromAFilledKey) {
  EXPECT_EQ(overdraft(StockHistory({10}).whole(1, order(1, {{a, 1}}), fail).ends_at({10})), Result::unknown);
  EXPECT_EQ(overdraft(StockHistory({10}).whole(1, order(1, {{b, 1}}), ok)), Result::unknown);
}

TEST(NoOverdraft, SaysSoWhenARoundIsTooLargeToJudge) {
  StockHistory history({stock::most_units_in_a_round - 1});
  history.whole(1, order(1, {{a, 1}}), ok).whole(1, order(2, {{a, 1}}), ok);
  const Judged judged = history.judge(stock::no_overdraft());
  EXPECT_EQ(judged.result, Result::unknown);
  EXPECT_TRUE(judged.conclusion.unjudged);
}

TEST(PerUserLimit, NamesTheOrdersOverTheLimit) {
  StockHistory history({10, 10}, 1);
  history.whole(3, order(1, {{a, 1}}, 8), ok);
  history.begin(1, order(2, {{a, 1}}, 7)).begin(2, order(3, {{b, 1}}, 7)).end(1, ok).end(2, ok);
  const auto violations = history.judge(stock::per_user_limit()).violations;
  ASSERT_EQ(violations.size(), 1);
  EXPECT_EQ(violations[0].summary,
            "Clients 1 and 2 had 2 orders confirmed for user7, but the limit per user is 1.");
  EXPECT_EQ(violations[0].since, 6ms);
  EXPECT_EQ(violations[0].at, 9ms);
  EXPECT_THAT(violations[0].processes, ElementsAre(Process{1}, Process{2}));
  EXPECT_THAT(violations[0].keys, ElementsAre(a, b));
  EXPECT_THAT(violations[0].calls, ElementsAre(CallId{4}, CallId{5}));
}

TEST(PerUserLimit, CountsNeitherDuplicatesNorUnknownOrdersNorQuantities) {
  StockHistory history({10}, 1);
  history.whole(1, order(1, {{a, 3}}, 7), ok).whole(2, order(1, {{a, 3}}, 7), ok);
  EXPECT_EQ(user_limit(history.whole(1, order(2, {{a, 1}}, 7), info)), Result::held);
}

TEST(PerUserLimit, FreesOnePlaceForARefundThatMayHaveRun) {
  const Call first = order(1, {{a, 1}}, 7);
  StockHistory history({10}, 1);
  history.whole(1, first, ok).whole(1, refund(first), info).whole(1, refund(first), info);
  EXPECT_EQ(user_limit(history.whole(1, order(2, {{a, 1}}, 7), ok)), Result::held);
  EXPECT_EQ(user_limit(history.whole(1, order(3, {{a, 1}}, 7), ok)), Result::violated);
}

TEST(PerUserLimit, IsNotFixedByALaterRefund) {
  const Call first = order(1, {{a, 1}}, 7);
  StockHistory history({10}, 1);
  history.whole(1, first, ok).whole(1, order(2, {{a, 1}}, 7), ok).whole(1, refund(first), ok);
  EXPECT_EQ(user_limit(history), Result::violated);
}

TEST(PerUserLimit, NeedsALimitAndAUserWhoTriesToPassIt) {
  EXPECT_EQ(user_limit(StockHistory({10}).whole(1, order(1, {{a, 1}}, 7), ok)), Result::skipped);
  EXPECT_EQ(user_limit(StockHistory({10}, 1).whole(1, order(1, {{a, 1}}, 7), ok)), Result::unknown);
}

}  // namespace
}  // namespace lockstep::testing::sale
