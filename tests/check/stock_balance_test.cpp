#include <gmock/gmock.h>

#include "base/hash.hpp"
#include "check/stock_history.hpp"

namespace lockstep::testing::sale {
namespace {

using enum Outcome;
using ::testing::ElementsAre;

Result conserved(StockHistory history, const std::vector<std::int64_t>& stocks) {
  return history.ends_at(stocks).judge(stock::conservation()).result;
}
Result stock_refusals_in(const StockHistory& history) {
  return history.judge(stock::make_no_false_refusal).result;
}

std::int64_t large_quantity(int number) {
  return 1 + static_cast<std::int64_t>(mix(1, static_cast<std::uint64_t>(number)) % 1'000'000'000);
}

TEST(Conservation, TellsOfALostUpdate) {
  StockHistory history({10, 10});
  history.begin(1, order(1, {{a, 3}})).begin(2, order(2, {{a, 4}})).end(1, ok).end(2, ok);
  history.whole(3, order(3, {{b, 1}}), ok).ends_at({6, 9});
  const auto violations = history.judge(stock::conservation()).violations;
  ASSERT_EQ(violations.size(), 1);
  EXPECT_EQ(violations[0].summary,
            "\"a\" began at 10 and ended at 6, but the confirmed orders and refunds leave 3. Orders: order1 "
            "and order2.");
  EXPECT_EQ(violations[0].since, 0ms);
  EXPECT_EQ(violations[0].at, 11ms);
  EXPECT_THAT(violations[0].processes, ElementsAre(Process{1}, Process{2}));
  EXPECT_THAT(violations[0].keys, ElementsAre(a));
  EXPECT_THAT(violations[0].calls, ElementsAre(CallId{1}, CallId{3}, CallId{4}, CallId{6}));
}

TEST(Conservation, MissesNoUnitOfTheLargestStock) {
  constexpr std::int64_t stock = 1'000'000'000'000;
  constexpr std::int64_t most = 1'000'000'000;
  StockHistory history({stock});
  history.whole(1, order(1, {{a, most}}), ok).whole(2, order(2, {{a, most - 1}}), info);
  EXPECT_EQ(conserved(history, {stock - most}), Result::held);
  EXPECT_EQ(conserved(history, {stock - 2 * most + 1}), Result::held);
  EXPECT_EQ(conserved(history, {stock - 2 * most}), Result::violated);
}

TEST(Conservation, HoldsForAnOverdraftThatAddsUp) {
  StockHistory history({100});
  history.whole(1, order(1, {{a, 80}}), ok).whole(2, order(2, {{a, 50}}), ok);
  EXPECT_EQ(conserved(history, {-30}), Result::held);
}

TEST(Conservation, AcceptsExactlyTheSubsetsOfUnknownOrders) {
  StockHistory history({10});
  history.whole(1, order(1, {{a, 3}}), info).whole(1, order(1, {{a, 3}}), fail);
  history.whole(2, order(2, {{a, 5}}), info).whole(2, order(2, {{a, 5}}), info);
  for (std::int64_t stock = -4; stock <= 11; ++stock) {
    const bool explained = stock == 10 || stock == 7 || stock == 5 || stock == 2;
    EXPECT_EQ(conserved(history, {stock}), explained ? Result::held : Result::violated) << stock;
  }
}

TEST(Conservation, CountsEachOrderAndRefundOnce) {
  const Call first = order(1, {{a, 3}});
  StockHistory history({10});
  history.whole(1, first, info).whole(1, first, ok);
  EXPECT_EQ(conserved(history, {7}), Result::held);
  EXPECT_EQ(conserved(history, {4}), Result::violated);
  history.whole(1, refund(first), ok).whole(2, refund(first), ok).whole(2, first, ok);
  EXPECT_EQ(conserved(history, {10}), Result::held);
  EXPECT_EQ(conserved(history, {13}), Result::violated);
  EXPECT_EQ(conserved(history, {7}), Result::violated);
}

TEST(Conservation, TakesACartWholeOrNotAtAll) {
  StockHistory history({10, 10});
  history.whole(1, order(1, {{a, 1}, {b, 2}}), info).whole(1, order(2, {{a, 2}, {b, 1}}), info);
  EXPECT_EQ(conserved(history, {9, 8}), Result::held);
  EXPECT_EQ(conserved(history, {7, 10}), Result::violated) << "each key and the total are explained";
}

TEST(Conservation, TellsOfATransferThatWasNeverCredited) {
  StockHistory history({10, 10});
  history.whole(1, transfer(1, a, b, 4), info);
  EXPECT_EQ(conserved(history, {6, 14}), Result::held);
  const auto violations = history.ends_at({6, 10}).judge(stock::conservation()).violations;
  ASSERT_EQ(violations.size(), 1);
  EXPECT_EQ(violations[0].summary,
            "\"a\" and \"b\" began at 10 and 10 and ended at 6 and 10, but the confirmed orders and refunds "
            "leave 10 and 10. The one of unknown outcome cannot make up the difference: a cart is all or "
            "nothing, and a transfer keeps the total. Outcome unknown: order1.");
}

TEST(Conservation, LetsALingeringTransferRunBetweenTheReads) {
  StockHistory history({10, 10});
  history.whole(1, transfer(1, a, b, 4), info, {.lingers = true});
  EXPECT_EQ(conserved(history, {10, 14}), Result::held);
  EXPECT_EQ(conserved(history.then(Quiet{CallId{3}}), {10, 14}), Result::violated);
}

TEST(Conservation, JudgesOnlyKeysWithAFinalRead) {
  StockHistory history({10, 10});
  history.whole(1, transfer(1, a, b, 4), info);
  history.whole(1, {.op = stock::ops::read, .probe = true, .items = {{b}}}, ok, {.value = 99});
  EXPECT_EQ(conserved(history, {}), Result::unknown);
  history.read(b, std::nullopt, info);
  EXPECT_EQ(conserved(history, {6}), Result::held);
  EXPECT_EQ(conserved(history, {5}), Result::violated);
}

TEST(Conservation, TakesAMissingKeyAsEmptyAndAnyNumberAsANumber) {
  StockHistory history({10});
  history.whole(1, order(1, {{a, 4}}), ok);
  EXPECT_EQ(conserved(history, {std::numeric_limits<std::int64_t>::min()}), Result::violated);
  EXPECT_EQ(conserved(StockHistory(history).read(a, std::nullopt), {}), Result::violated);
  EXPECT_EQ(conserved(history.whole(1, order(2, {{a, 6}}), ok).read(a, std::nullopt), {}), Result::held);
}

TEST(Conservation, StaysExactForHundredsOfSmallUnknownOrders) {
  StockHistory history({5000});
  for (int number = 1; number <= 400; ++number)
    history.whole(1, order(number, {{a, 5 + (number % 2)}}), info);
  EXPECT_EQ(conserved(history, {5000 - 1001}), Result::held);
  EXPECT_EQ(conserved(history, {5000 - 2200 + 19}), Result::violated) << "19 is no sum of fives and sixes";
}

TEST(Conservation, StillKeepsTheTotalOfHundredsOfLargeUnknownTransfers) {
  constexpr std::int64_t initial = 1'000'000'000'000;
  StockHistory history({initial, initial});
  std::int64_t moved = 0;
  for (int number = 1; number <= 300; ++number) {
    history.whole(1, transfer(number, a, b, large_quantity(number)), info);
    if (number % 2 == 0) moved += large_quantity(number);
  }
  EXPECT_EQ(conserved(history, {initial - moved, initial + moved}), Result::held);
  EXPECT_EQ(conserved(history, {initial - moved, initial + moved - 1}), Result::violated);
}

TEST(StockRefusals, AreNotExplainedByAnOrderThatFailsLater) {
  StockHistory history({10});
  history.begin(1, order(1, {{a, 50}})).whole(2, order(2, {{a, 5}}), fail).end(1, fail);
  const auto violations = history.judge(stock::make_no_false_refusal).violations;
  ASSERT_EQ(violations.size(), 1);
  EXPECT_EQ(violations[0].summary,
            "Client 2 was refused 5 of \"a\" for order2, although at least 10 remained throughout the call.");
  EXPECT_EQ(violations[0].at, 4ms);
  EXPECT_THAT(violations[0].processes, ElementsAre(Process{1}, Process{2}));
  EXPECT_THAT(violations[0].calls, ElementsAre(CallId{1}, CallId{2}, CallId{3}));
}

TEST(StockRefusals, AreExplainedByAnOrderThatMayHaveLeftTooLittle) {
  for (const Outcome outcome : {ok, info}) {
    for (const std::int64_t quantity : {5, 6}) {
      StockHistory history({10});
      history.begin(2, order(1, {{a, 5}})).begin(1, order(2, {{a, quantity}})).end(2, fail).end(1, outcome);
      EXPECT_EQ(stock_refusals_in(history), quantity == 6 ? Result::held : Result::violated);
    }
  }
}

TEST(StockRefusals, AreNotExplainedByAnUnknownOrderThatCouldNotFit) {
  for (const bool lingers : {false, true}) {
    StockHistory history({10, 10});
    history.whole(1, order(1, {{a, 11}}), info, {.lingers = lingers});
    history.whole(2, transfer(2, b, a, 1), ok).whole(2, order(3, {{a, 5}}), fail);
    EXPECT_EQ(stock_refusals_in(history), lingers ? Result::held : Result::violated);
  }
}

TEST(StockRefusals, CountOnlyCreditsThatWereSureBeforeTheCall) {
  const Call first = order(1, {{a, 10}});
  StockHistory history({10});
  history.whole(1, first, ok).whole(1, refund(first), info).whole(2, order(2, {{a, 1}}), fail);
  history.begin(1, refund(first)).begin(2, order(3, {{a, 1}})).end(1, ok).end(2, fail);
  EXPECT_EQ(stock_refusals_in(history), Result::held);
  EXPECT_EQ(stock_refusals_in(history.whole(2, order(4, {{a, 10}}), fail)), Result::violated);
}

TEST(StockRefusals, NeedTheWholeCartButOnlyATransfersSource) {
  EXPECT_EQ(stock_refusals_in(StockHistory({5, 0}).whole(1, order(1, {{a, 1}, {b, 1}}), fail)), Result::held);
  EXPECT_EQ(stock_refusals_in(StockHistory({5, 0}).whole(1, transfer(1, a, b, 1), fail)), Result::violated);
}

TEST(StockRefusals, AreAllowedForADuplicateAndForAUserAtTheLimit) {
  for (const Call& second : {order(1, {{a, 1}}, 7), order(2, {{a, 1}}, 7), order(2, {{a, 1}}, 8)}) {
    for (const std::int64_t per_user : {0, 1}) {
      StockHistory history({10}, per_user);
      history.whole(1, order(1, {{a, 1}}, 7), info).whole(2, second, fail);
      const bool tolerated = second.subject == 1 || (stock::user_of(second) == 7 && per_user == 1);
      EXPECT_EQ(stock_refusals_in(history), tolerated ? Result::held : Result::violated);
    }
  }
}

TEST(StockRefusals, DoNotIncludeGivingUpAfterAFaultOrALateRefund) {
  const Call first = order(1, {{a, 1}});
  StockHistory history({10});
  history.header.rules.ttl = 3ms;
  history.whole(1, first, ok).whole(1, refund(first), fail).then(FaultStart{.name = "delay"});
  EXPECT_EQ(stock_refusals_in(history.whole(1, order(2, {{a, 1}}), fail, {.cause = Cause::gave_up})),
            Result::unknown);
}

}  // namespace
}  // namespace lockstep::testing::sale
