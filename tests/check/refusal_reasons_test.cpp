#include "any_workload.hpp"
#include "claims_unavailable.hpp"
#include "every_order.hpp"
#include "side_by_side.hpp"

namespace lockstep::testing::orders {
namespace {

// Client 1 asks for what "a" surely has. Other clients use "b".
class ReasonGiven : public ::testing::TestWithParam<std::string_view> {
 protected:
  static const Schema* schema() { return find_workload(GetParam())->schema; }
  static WrittenHistory available() {
    WrittenHistory h(two_key_rules(schema(), 1s, 5, 1s));
    if (schema() == &stock::schema) h.invoke(0, 9, call(stock::ops::fill, 0, {{Key{0}, 5}})).ok(0, 9);
    if (schema() == &cas_register::schema) h.invoke(0, 9, call(cas_register::ops::write, 1)).ok(0, 9);
    if (schema() == &queue::schema) h.invoke(0, 9, call(queue::ops::put, 1)).ok(0, 9);
    return h;
  }
  static Call request(std::int64_t subject = 2, Key key = Key{0}) {
    return request_in(schema(), subject, key);
  }
  static Call elsewhere(std::int64_t subject = 3) { return request(subject, Key{1}); }
  static WrittenHistory& give_up(WrittenHistory& h) { return h.fail(20, 1, {.cause = Cause::gave_up}); }
  static Judged asked_after(WrittenHistory h) {
    return give_up(h.invoke(10, 1, request())).judge("no-false-refusal");
  }

  // Clients 1 to 3 take steps at random, a millisecond apart, until client 1 has given up.
  static WrittenHistory random_history(Dice& dice) {
    WrittenHistory h = available();
    std::set<int> busy;
    std::vector<CallId> lingering;
    for (std::int64_t ms = 1;; ++ms) {
      const int client = 1 + dice.below(3);
      if (dice.one_in(30)) {
        h.add(ms, 7, dice.one_in(2) ? Event::Body(Crashed{}) : FaultStart{FaultId{ms}, "delay"});
      } else if (!lingering.empty() && dice.one_in(2)) {
        h.add(ms, 0, Quiet{lingering.back()});
        lingering.pop_back();
      } else if (busy.insert(client).second) {
        h.invoke(ms, client, client == 1 ? request() : elsewhere(2 + ms));
      } else if (client == 1) {
        return h.fail(ms, 1, {.cause = Cause::gave_up});
      } else {
        const bool lingers = dice.one_in(3);
        h.complete(ms, client, dice.one_in(6) ? Outcome::info : Outcome::ok, {.lingers = lingers});
        if (lingers) lingering.push_back(h.events.back().as<Complete>()->call.id);
        busy.erase(client);
      }
    }
  }
};

TEST_P(ReasonGiven, ACallThatRanAloneAndUndisturbedWasRefused) {
  const Judged judged = asked_after(available().invoke(1, 2, elsewhere()).ok(2, 2));
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_NE(judged.violations[0].summary.find("It gave a reason, but no other call"), std::string::npos);
}

TEST_P(ReasonGiven, AnyOtherCallMayHaveBeenInItsWay) {
  EXPECT_TRUE(asked_after(available().invoke(1, 2, elsewhere())).violations.empty());
  auto h = available().invoke(10, 1, request()).invoke(11, 2, elsewhere()).ok(12, 2);
  EXPECT_TRUE(give_up(h).judge("no-false-refusal").violations.empty());
}

TEST_P(ReasonGiven, SoMayWhatACallLeftRunning) {
  auto h = available().invoke(1, 2, elsewhere()).ok(2, 2, {.lingers = true});
  const CallId left = h.events.back().as<Complete>()->call.id;
  EXPECT_TRUE(asked_after(h).violations.empty());
  EXPECT_EQ(asked_after(h.add(3, 2, Quiet{left})).result, Result::violated);
}

TEST_P(ReasonGiven, SoMayAnEarlierFaultCrashOrUnknownOutcome) {
  EXPECT_TRUE(asked_after(available().fault(1, 2, 2, "delay")).violations.empty());
  EXPECT_TRUE(asked_after(available().add(1, 2, Crashed{})).violations.empty());
  EXPECT_TRUE(asked_after(available().invoke(1, 2, elsewhere()).info(2, 2)).violations.empty());
}

TEST_P(ReasonGiven, AStallDuringTheCallExplainsIt) {
  auto h = available().invoke(10, 1, request());
  EXPECT_TRUE(findings_under(give_up(h), "no-false-refusal").untolerated());
  EXPECT_EQ(findings_under(h.stall(11, 19), "no-false-refusal").tolerated, 1);
}

TEST_P(ReasonGiven, AgreesWithLookingAtEveryInstant) {
  Verdicts verdicts;
  check_property(400, [&] {
    Dice dice(drawn_seed());
    const WrittenHistory h = random_history(dice);
    RC_ASSERT(same_side_by_side(h));
    RC_ASSERT(verdicts.count(h.judge("no-false-refusal")) ==
              claims_unavailable(h, *h.events.back().as<Complete>()));
  });
  verdicts.expect_plenty_of_both();
}

INSTANTIATE_TEST_SUITE_P(Workloads, ReasonGiven,
                         ::testing::Values("lock", "stock", "limiter", "register", "queue"),
                         [](const auto& test) { return std::string(test.param); });

}  // namespace
}  // namespace lockstep::testing::orders
