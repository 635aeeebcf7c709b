#include <gtest/gtest.h>

#include "check/limiter_model.hpp"

namespace lockstep::testing {
namespace {

WrittenHistory two_per_100ms(Contract contract) { return WrittenHistory(limiter_rules(contract, 2, 100ms)); }

TEST(OversizedCall, IsNeverAdmittedUnderAnyContract) {
  for (const std::string& name : all_names<Contract>()) {
    // It lasts across the edge of a window.
    WrittenHistory h = two_per_100ms(named<Contract>(name).value());
    const Judged judged = h.invoke(90, 1, allow(3)).ok(110, 1).judge("rate-bound");
    ASSERT_EQ(judged.violations.size(), 1U) << name;
    EXPECT_TRUE(judged.violations[0].summary.starts_with("\"rate:0\" admitted a cost of 3 in one call"));
    EXPECT_EQ(judged.violations[0].excess, 1);
  }
}

TEST(OversizedCall, ExplainsRefusalsForOneWindowOnly) {
  WrittenHistory h = two_per_100ms(Contract::fixed);
  h.invoke(0, 1, allow(3)).fail(0, 1).invoke(60, 1, allow()).fail(60, 1);
  EXPECT_EQ(h.judge("no-false-refusal").result, Result::held);
  EXPECT_EQ(h.invoke(120, 1, allow()).fail(120, 1).judge("no-false-refusal").result, Result::violated);
}

TEST(OversizedCall, MayBeRefusedByAnErrorButNotByAMistake) {
  const auto ending_on = [](std::int64_t cost, const std::string& error) {
    return two_per_100ms(Contract::sliding)
        .invoke(0, 1, allow(cost))
        .add(1, 1, Exchange{.call = CallId{1}, .reply = error})
        .info(1, 1, {.cause = Cause::server, .detail = error})
        .judge("no-unexplained-error")
        .result;
  };
  EXPECT_EQ(ending_on(3, "ERR user_script:1: too many permits"), Result::held);
  EXPECT_EQ(ending_on(2, "ERR user_script:1: too many permits"), Result::violated);
  EXPECT_EQ(ending_on(3, "ERR user_script:1: attempt to compare nil with number"), Result::violated);
}

TEST(OversizedCall, IsNoContention) {
  for (const Contract contract : all_contracts) {
    const WrittenHistory h = two_per_100ms(contract).invoke(0, 1, allow(3));
    EXPECT_FALSE(checks_of(h.header).demand(h.header.rules)->feed(h.header.rules, h.events.front()));
  }
}

}  // namespace
}  // namespace lockstep::testing
