#include "check/limiter_search.hpp"
#include "support/dice.hpp"
#include "support/property.hpp"

namespace lockstep::testing {
namespace {

// 10 per second. The first window admitted 10.
WrittenHistory full_window() {
  return WrittenHistory(limiter_rules(Contract::weighted, 10, 1s)).invoke(100, 1, allow(10)).ok(101, 1);
}
Judged admitted_after(WrittenHistory h, std::int64_t ms, std::int64_t cost) {
  return h.invoke(ms, 1, allow(cost)).ok(ms, 1).judge(limiter::rate_bound());
}
Result refused_after(WrittenHistory h, std::int64_t ms, std::int64_t cost) {
  return h.invoke(ms, 1, allow(cost)).fail(ms, 1).judge(limiter::make_no_false_refusal).result;
}

TEST(WeightedLimiter, MayRoundTheOlderWindowDown) {
  EXPECT_EQ(admitted_after(full_window(), 900, 1).result, Result::violated);
  EXPECT_EQ(admitted_after(full_window(), 1250, 3).result, Result::held);
  EXPECT_EQ(admitted_after(full_window(), 1250, 5).violations.at(0).excess, 2);
}

TEST(WeightedLimiter, MayRoundItUp) {
  EXPECT_EQ(refused_after(full_window(), 1250, 3), Result::held);
  EXPECT_EQ(refused_after(full_window(), 1250, 2), Result::violated);
}

TEST(WeightedLimiter, ForgetsTheWindowBeforeThat) {
  EXPECT_EQ(admitted_after(full_window(), 2010, 10).result, Result::held);
  EXPECT_EQ(refused_after(full_window(), 2010, 10), Result::violated);
}

TEST(WeightedLimiter, MayCountWhatItRefuses) {
  auto h = full_window().invoke(1250, 1, allow(3)).fail(1250, 1);
  EXPECT_EQ(refused_after(h, 1251, 1), Result::held);
  EXPECT_EQ(admitted_after(h, 1251, 3).result, Result::held);
}

TEST(WeightedLimiter, CannotBeJudgedOnAClockAsCoarseAsHalfItsWindow) {
  WrittenHistory h = full_window();
  h.header.rules.parameters.set(limiter::resolution, 500ms);
  EXPECT_TRUE(h.judge(limiter::rate_bound()).conclusion.unjudged);
}

// The usual pair of counters, on a clock of whole milliseconds.
struct CounterPair {
  const Rules* rules = nullptr;
  bool rounds_up = false;
  bool counts_refusals = false;
  std::map<std::int64_t, std::int64_t> counts;  // by window

  bool allow(std::int64_t clock, std::int64_t cost) {
    const std::int64_t window = whole_ms((*rules)[limiter::window]);
    const std::int64_t weighed = counts[(clock / window) - 1] * (window - (clock % window));
    std::int64_t& current = counts[clock / window];
    const bool fits =
        ((weighed + (rounds_up ? window - 1 : 0)) / window) + current + cost <= (*rules)[limiter::limit];
    if (fits || counts_refusals) current += cost;
    return fits;
  }
};

LimiterCase weighted_case(Dice& dice, int refusal_tenths) {
  LimiterCase made{.header = {.epoch_ms = 1000 + dice.below(32),
                              .rules = limiter_rules(Contract::weighted, 2 + dice.below(3), 32ms)},
                   .instant = dice.one_in(2)};
  if (!made.instant && dice.one_in(4)) made.header.rules.parameters.set(limiter::resolution, 2ms);
  for (int client = 2 + dice.below(4); client > 0; --client) {
    LimiterCall call{
        .start = 1ms * dice.below(70), .cost = dice.one_in(12) ? 9 : 1 + dice.below(2), .client = client};
    const int tenth = dice.below(10);
    call.outcome = tenth == 0 ? Outcome::info : tenth <= refusal_tenths ? Outcome::fail : Outcome::ok;
    call.end = call.start + 1ms * (made.instant ? 0 : dice.below(dice.one_in(8) ? 16 : 3));
    call.quiet = call.end + 1ms * (call.outcome == Outcome::info && !made.instant ? dice.below(8) : 0);
    made.calls.push_back(call);
  }
  return made;
}

// Tries every order of the calls, and every reading of a clock that is off by up to `blur`.
bool pair_answers_so(const LimiterCase& tried, const CounterPair& start, std::int64_t blur, bool replays) {
  const auto step = [](CounterPair pair, const LimiterCall& call, std::int64_t clock) {
    const bool agrees = pair.allow(clock, call.cost) == (call.outcome == Outcome::ok);
    return agrees || call.outcome == Outcome::info ? std::vector{pair} : std::vector<CounterPair>{};
  };
  return some_readings_explain(tried, blur + whole_ms(tried.header.rules[limiter::resolution]), blur, replays,
                               start, step);
}

// The check leaves out a call that may have run in either of two windows.
bool clear_of_window_ends(const LimiterCase& tried) {
  return tried.instant && std::ranges::all_of(tried.calls, [&](const LimiterCall& call) {
           const auto window_at = [&](Time time) { return (tried.header.epoch_ms + whole_ms(time)) / 32; };
           return window_at(call.start - clock_slack) == window_at(call.end + clock_slack);
         });
}

TEST(WeightedLimiter, RateBoundAgreesWithTryingEveryReading) {
  int fitting = 0;
  int caught = 0;
  int missed = 0;
  check_property(1000, [&] {
    Dice dice(drawn_seed());
    LimiterCase tried = weighted_case(dice, 1);
    const bool violated =
        limiter_history(tried.header, tried.calls).judge(limiter::rate_bound()).result == Result::violated;
    // Rounding down and counting nothing else admits the most.
    std::erase_if(tried.calls, [](const LimiterCall& call) { return call.outcome != Outcome::ok; });
    const bool fits = pair_answers_so(tried, {&tried.header.rules}, whole_ms(clock_slack), false);
    RC_ASSERT(!(violated && fits));
    if (clear_of_window_ends(tried)) RC_ASSERT(violated || fits);
    ++(fits ? fitting : violated ? caught : missed);
  });
  EXPECT_GE(fitting, 150);
  EXPECT_GE(caught, 150);
  EXPECT_LE(missed * 2, caught);
  RecordProperty("caught", caught);
  RecordProperty("missed", missed);
}

TEST(WeightedLimiter, NoRefusalIsCalledFalseThatASoundLimiterCanGive) {
  int sound = 0;
  int caught = 0;
  check_property(1000, [&] {
    Dice dice(drawn_seed());
    const LimiterCase tried = weighted_case(dice, 4);
    const Result result =
        limiter_history(tried.header, tried.calls).judge(limiter::make_no_false_refusal).result;
    if (std::ranges::any_of(std::array{0, 1, 2, 3}, [&](int kind) {
          return pair_answers_so(tried, {&tried.header.rules, kind % 2 == 1, kind / 2 == 1}, 0, true);
        })) {
      RC_ASSERT(result != Result::violated);
      sound += result == Result::held ? 1 : 0;
    }
    caught += result == Result::violated ? 1 : 0;
  });
  EXPECT_GE(sound, 50);
  EXPECT_GE(caught, 150);
}

TEST(WeightedLimiter, NoSoundLimiterIsAccusedUnderLongTraffic) {
  int with_refusals = 0;
  check_property(200, [&] {
    Dice dice(drawn_seed());
    const Header header{.epoch_ms = 1000 + dice.below(50),
                        .rules = limiter_rules(Contract::weighted, 3 + dice.below(20), 50ms)};
    CounterPair pair{&header.rules, dice.one_in(2), dice.one_in(2)};
    std::vector<LimiterCall> calls;
    for (std::int64_t ms = 5; std::ssize(calls) < 120; ms += dice.below(dice.one_in(12) ? 90 : 5)) {
      LimiterCall call{.start = 1ms * (ms - dice.below(3)),
                       .end = 1ms * (ms + dice.below(3)),
                       .cost = 1 + dice.below(3),
                       .client = static_cast<int>(calls.size()) + 1};
      call.quiet = call.end;
      call.outcome = pair.allow(header.epoch_ms + ms, call.cost) ? Outcome::ok : Outcome::fail;
      if (dice.one_in(20)) call.outcome = Outcome::info;
      calls.push_back(call);
    }
    const WrittenHistory h = limiter_history(header, calls);
    RC_ASSERT(h.judge(limiter::rate_bound()).violations.empty());
    const Result refusals = h.judge(limiter::make_no_false_refusal).result;
    RC_ASSERT(refusals != Result::violated);
    with_refusals += refusals == Result::held ? 1 : 0;
  });
  EXPECT_GE(with_refusals, 150);
}

}  // namespace
}  // namespace lockstep::testing
