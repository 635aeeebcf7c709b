#include "workloads/register/register.hpp"

#include "every_order.hpp"

namespace lockstep::testing::orders {
namespace {

WrittenHistory register_history() {
  return WrittenHistory({.schema = &cas_register::schema, .keys = {"r", "s"}});
}
Call read() { return call(cas_register::ops::read); }
Call write(std::int64_t value) { return call(cas_register::ops::write, value); }
Call cas(std::int64_t expected, std::int64_t value) {
  return {.op = cas_register::ops::cas, .items = {Item{}}, .subject = value, .values = {0, expected}};
}
// Client 1 has written 1 by 1 ms.
WrittenHistory holding_one() { return register_history().invoke(0, 1, write(1)).ok(1, 1); }

Judged judge(const WrittenHistory& written) { return written.judge(cas_register::linearizable()); }
std::unique_ptr<Check> forgetful(CheckContext context) {
  return cas_register::linearizable_remembering(context, 0);
}
Result register_refusals_in(const WrittenHistory& written) {
  return written.judge(cas_register::make_no_false_refusal).result;
}

TEST(Linearizable, AReadThatOverlapsAWriteMaySeeEitherValue) {
  for (const std::int64_t value : {1, 2}) {
    auto h = holding_one().invoke(2, 2, read()).invoke(3, 1, write(2)).ok(4, 1).ok(5, 2, {.value = value});
    EXPECT_EQ(judge(h).result, Result::held);
  }
}

TEST(Linearizable, AStaleReadNamesTheWriteThatItMissed) {
  auto h = holding_one().invoke(2, 2, write(2)).ok(3, 2).invoke(3, 3, read()).ok(5, 3, {.value = 1});
  const Judged judged = judge(h);
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(
      judged.violations[0].summary,
      "Client 3's read of 1, which ended at 0.005s, fits no order of the calls on \"r\": client 2's write "
      "of 2 came after client 1's write of 1 and before client 3's read of 1, so a value that had been "
      "overwritten came back. Possible while it ran: 2.");
  EXPECT_EQ(sorted_numbers(judged.violations[0].processes), (std::vector{1, 2, 3}));
  EXPECT_EQ(judged.violations[0].since, 0ms);
}

TEST(Linearizable, AValueIsReplacedOnlyOnce) {
  const Judged judged =
      judge(holding_one().invoke(2, 1, cas(1, 2)).invoke(2, 2, cas(1, 3)).ok(3, 1).ok(4, 2));
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(sorted_numbers(judged.violations[0].calls), (std::vector{2, 3}));
}

TEST(Linearizable, EachKeyStartsAsNil) {
  auto h = holding_one().invoke(2, 2, call(cas_register::ops::read, 0, {{Key{1}}})).ok(3, 2);
  EXPECT_EQ(judge(h).result, Result::held);
  EXPECT_EQ(judge(h.invoke(4, 2, read()).ok(5, 2)).result, Result::violated);
}

TEST(Linearizable, AnUnknownWriteMayLandUntilItIsQuiet) {
  auto h = register_history().invoke(0, 1, write(1)).info(1, 1, {.cause = Cause::timeout, .lingers = true});
  auto quiet = WrittenHistory(h).add(1, 1, Quiet{CallId{1}});
  for (auto* each : {&h, &quiet})
    each->invoke(2, 2, read()).ok(3, 2).invoke(4, 2, read()).ok(5, 2, {.value = 1});
  EXPECT_EQ(judge(h).result, Result::held);
  EXPECT_EQ(judge(quiet).result, Result::violated);
}

TEST(Linearizable, AnUnknownCasThatIsSeenLateDatesTheValuesBeforeIt) {
  auto h = holding_one().invoke(2, 1, cas(1, 2)).invoke(2, 2, cas(2, 3)).info(3, 2).invoke(4, 3, read());
  h.ok(5, 1).invoke(6, 2, read()).ok(7, 2, {.value = 3});
  EXPECT_EQ(judge(WrittenHistory(h).ok(8, 3, {.value = 3})).result, Result::held);
  EXPECT_EQ(judge(h.ok(8, 3, {.value = 1})).result, Result::violated);
}

TEST(Linearizable, NobodyMaySeeAFailedWriteOrAForeignValue) {
  EXPECT_EQ(
      judge(register_history().invoke(0, 1, write(1)).invoke(1, 2, read()).ok(2, 2, {.value = 1}).fail(3, 1))
          .result,
      Result::violated);
  for (const std::int64_t value : {foreign_value, std::int64_t{0}, std::int64_t{9}}) {
    EXPECT_EQ(judge(register_history().invoke(0, 1, read()).ok(1, 1, {.value = value})).result,
              Result::violated);
  }
}

TEST(Linearizable, CallsCannotVouchForEachOther) {
  EXPECT_EQ(
      judge(register_history().invoke(0, 1, cas(2, 1)).invoke(0, 2, cas(1, 2)).ok(1, 1).ok(1, 2)).result,
      Result::violated);
}

TEST(Linearizable, ALostWriteIsOneViolationAndTheNextIsStillFound) {
  auto h = holding_one().invoke(2, 1, write(2)).ok(3, 1).invoke(4, 2, read()).ok(5, 2, {.value = 1});
  h.invoke(6, 2, read()).ok(7, 2, {.value = 1}).invoke(8, 2, cas(1, 3)).ok(9, 2);
  EXPECT_EQ(judge(h).violations.size(), 1U);
  h.invoke(10, 1, write(4))
      .ok(11, 1)
      .invoke(12, 1, write(5))
      .ok(13, 1)
      .invoke(14, 2, read())
      .ok(15, 2, {.value = 4});
  const Judged judged = judge(h);
  ASSERT_EQ(judged.violations.size(), 2U);
  EXPECT_EQ(judged.violations[1].since, 10ms);
}

TEST(Linearizable, GoesOnAfterAReadOfAValueThatIsWrittenOnlyLater) {
  auto h = register_history().invoke(0, 2, read()).ok(1, 2, {.value = 1}).invoke(2, 1, write(1)).ok(3, 1);
  EXPECT_EQ(judge(h.invoke(4, 2, read()).ok(5, 2)).violations.size(), 2U);
}

TEST(Linearizable, NeedsAnObserver) { EXPECT_EQ(judge(holding_one()).result, Result::unknown); }

TEST(Linearizable, SearchesOnceAValueRepeats) {
  auto h = holding_one().invoke(2, 1, write(2)).invoke(2, 2, write(1)).ok(3, 1).ok(3, 2).invoke(4, 3, read());
  h.ok(5, 3, {.value = 1}).invoke(6, 3, read());
  EXPECT_EQ(judge(WrittenHistory(h).ok(7, 3, {.value = 1})).result, Result::held);
  const Judged judged = judge(h.ok(7, 3, {.value = 2}));
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(
      judged.violations[0].summary,
      "Client 3's read of 2, which ended at 0.007s, fits no order of the calls on \"r\". Possible while it "
      "ran: 1.");
}

TEST(Linearizable, GivesUpOnAValueThatFirstRepeatsAfterItHasLetGoOfTheCalls) {
  WrittenHistory h = register_history();
  for (int value = 1; value <= 5000; ++value) h.invoke(value, 1, write(value)).ok(value, 1);
  EXPECT_TRUE(judge(h.invoke(5001, 1, write(5000)).ok(5001, 1)).conclusion.unjudged);
}

TEST(RegisterRefusals, ACasThatExpectedTheRightValueMustNotBeRefused) {
  const Judged judged =
      holding_one().invoke(2, 2, cas(1, 2)).fail(3, 2).judge(cas_register::make_no_false_refusal);
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(sorted_numbers(judged.violations[0].calls), (std::vector{1, 2}));
  EXPECT_EQ(register_refusals_in(holding_one().invoke(2, 2, cas(7, 2)).fail(3, 2)), Result::held);
  auto gave_up = holding_one().invoke(2, 2, cas(1, 2)).fail(3, 2, {.cause = Cause::gave_up});
  EXPECT_EQ(register_refusals_in(gave_up.fault(0, 0, 2, "delay")), Result::unknown);
}

TEST(RegisterRefusals, AnUnknownWriteExplainsOneUntilAReadRulesItOut) {
  auto h = holding_one().invoke(2, 1, write(2)).info(3, 1).invoke(4, 2, cas(1, 3)).fail(5, 2);
  EXPECT_EQ(register_refusals_in(h), Result::held);
  h.invoke(6, 2, read()).ok(7, 2, {.value = 1}).invoke(8, 2, cas(1, 4)).fail(9, 2);
  EXPECT_EQ(register_refusals_in(h), Result::violated);
}

// A register that lies once in `honesty` calls; never, if that is 0.
struct Register {
  Dice& dice;
  int honesty = 0;
  bool repeats = false;  // it draws from three values
  std::int64_t value = 0;
  std::int64_t highest = 0;

  static bool crashes() { return false; }
  std::int64_t recent() {
    return repeats ? dice.below(4) : std::max<std::int64_t>(0, highest + 1 - dice.below(5));
  }
  std::int64_t fresh() { return repeats ? 1 + dice.below(3) : ++highest; }

  Call next() {
    if (dice.one_in(3)) return read();
    if (dice.one_in(3)) return write(fresh());
    const std::int64_t expected = dice.one_in(3) ? recent() : value;
    return cas(expected, fresh());
  }

  Complete apply(const Call& asked) {
    const bool lies = honesty > 0 && dice.one_in(honesty);
    const std::int64_t seen = lies ? recent() : value;
    if (asked.op == cas_register::ops::read) return {.value = seen == 0 ? std::nullopt : std::optional(seen)};
    const bool accepts =
        asked.op == cas_register::ops::write || (value == cas_register::expected_by(asked)) != lies;
    if (accepts != (lies && dice.one_in(3))) value = asked.subject;
    return {.outcome = accepts ? Outcome::ok : Outcome::fail};
  }
};

WrittenHistory trial_result(Dice dice, int honesty, int clients, int calls, bool repeats = false) {
  WrittenHistory written = register_history();
  Register service{dice, honesty, repeats};
  play(written, dice, service, clients, calls);
  return written;
}

WrittenHistory small_register_history(bool repeats = false) {
  Dice dice(drawn_seed());
  const int clients = 1 + dice.below(4);
  const int calls = 3 + dice.below(14);
  return trial_result(dice, 7, clients, calls, repeats);
}

std::vector<std::int64_t> register_step(std::int64_t value, const Complete& done) {
  if (done.outcome == Outcome::fail) return {value};
  if (done.call.op == cas_register::ops::read)
    return done.value.value_or(0) == value ? std::vector{value} : std::vector<std::int64_t>{};
  if (done.call.op == cas_register::ops::cas && cas_register::expected_by(done.call) != value) return {};
  return {done.call.subject};
}

std::vector<std::int64_t> step_with_refusals(std::int64_t value, const Complete& done) {
  if (done.outcome == Outcome::fail && cas_register::expected_by(done.call) == value) return {};
  return register_step(value, done);
}

TEST(Linearizable, AgreesWithTryingEveryOrder) {
  Verdicts verdicts;
  check_property(1500, [&] {
    const WrittenHistory written = small_register_history();
    const bool explained = some_order_explains(spans_of(written), register_step);
    RC_ASSERT(verdicts.count(judge(written)) != explained);
    RC_ASSERT((written.judge(forgetful).result == Result::violated) != explained);
  });
  verdicts.expect_plenty_of_both();
}

TEST(Linearizable, AgreesWithTryingEveryOrderWhenValuesRepeat) {
  Verdicts verdicts;
  check_property(1500, [&] {
    const WrittenHistory written = small_register_history(true);
    RC_ASSERT(verdicts.count(judge(written)) != some_order_explains(spans_of(written), register_step));
  });
  verdicts.expect_plenty_of_both();
}

TEST(Linearizable, FiftyClientsOfAnHonestRegisterRaiseNoAlarm) {
  const WrittenHistory written = trial_result(Dice(1), 0, 50, 20'000);
  EXPECT_EQ(written.judge(forgetful).result, Result::held);
  EXPECT_EQ(register_refusals_in(written), Result::held);
}

TEST(RegisterRefusals, NeverAccusesWhatSomeOrderExplains) {
  Verdicts verdicts;
  check_property(1500, [&] {
    const WrittenHistory written = small_register_history();
    if (!verdicts.count(written.judge(cas_register::make_no_false_refusal))) return;
    RC_ASSERT(!some_order_explains(spans_of(written), step_with_refusals));
  });
  verdicts.expect_plenty_of_both();
}

}  // namespace
}  // namespace lockstep::testing::orders
