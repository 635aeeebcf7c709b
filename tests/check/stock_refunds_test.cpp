#include <gtest/gtest.h>

#include "check/stock_history.hpp"

namespace lockstep::testing::sale {
namespace {

Call purchase() { return order(1, {{a, 1}}); }
StockHistory bought(Outcome outcome = Outcome::ok) {
  return StockHistory({10}).whole(1, purchase(), outcome);
}
Judged refund_refused(StockHistory history) {
  return history.whole(2, refund(purchase()), Outcome::fail).judge(stock::make_no_false_refusal);
}

TEST(StockRefunds, AConfirmedOrderCanBeRefunded) {
  EXPECT_EQ(
      refund_refused(bought()).violations.at(0).summary,
      "Client 2 was refused the refund of order1, which was confirmed at 0.003s and had not been refunded.");
  EXPECT_EQ(refund_refused(bought(Outcome::info)).result, Result::unknown);
  EXPECT_EQ(refund_refused(StockHistory({10}).begin(1, purchase())).result, Result::unknown);
}

TEST(StockRefunds, OnlyOnce) {
  for (const Outcome outcome : {Outcome::ok, Outcome::info}) {
    EXPECT_EQ(refund_refused(bought().whole(1, refund(purchase()), outcome)).result, Result::held);
  }
  EXPECT_EQ(refund_refused(bought().begin(1, refund(purchase()))).result, Result::held);
}

TEST(StockRefunds, OnlyWithinATtlOfTheFirstAttempt) {
  // The first attempt begins at 2 ms, and the refund ends at 7 ms.
  StockHistory history = bought(Outcome::info).whole(1, purchase(), Outcome::ok);
  history.header.rules.ttl = 8ms;
  EXPECT_EQ(refund_refused(history).result, Result::violated);
  history.header.rules.ttl = 7ms;
  EXPECT_EQ(refund_refused(history).result, Result::unknown);
}

TEST(StockRefunds, ADuplicateOfARefusedOrderMayBeRefusedAfterARefund) {
  const Call second = order(2, {{a, 1}});
  StockHistory history({1});
  history.whole(1, purchase(), Outcome::ok)
      .whole(2, second, Outcome::fail)
      .whole(1, refund(purchase()), Outcome::ok);
  EXPECT_EQ(history.whole(2, second, Outcome::fail).judge(stock::make_no_false_refusal).result, Result::held);
  EXPECT_EQ(history.whole(2, order(3, {{a, 1}}), Outcome::fail).judge(stock::make_no_false_refusal).result,
            Result::violated);
}

}  // namespace
}  // namespace lockstep::testing::sale
