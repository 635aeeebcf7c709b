#include <random>

#include <gtest/gtest.h>

#include "check/limiter_model.hpp"

// The limiter's checks on whole trials, in which a model limiter answers seeded traffic.
namespace lockstep::testing {
namespace {

struct Trial {
  Rules promised;
  Rules actual = promised;
  int clients = 3;
  int calls = 14;  // of each client
  std::int64_t max_cost = 1;
  Duration latency = 1ms;
  int think_percent = 25;
  int fault_percent = 0;  // each of: a pause before the command, one after it, and an unknown outcome
  bool charges_refusals = false;
  std::vector<Time> expiries;  // when the key vanishes; the latest first
};

// The counts below belong to these very draws. Over thousands of seeds, a sliding limiter that admits one
// too few is caught in only 22% of small trials.
class TrafficDice {
 public:
  explicit TrafficDice(int seed) : random_(static_cast<std::uint64_t>(seed)) {}
  std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(random_() >> 1U) % bound; }
  bool chance(int percent) { return below(100) < percent; }
  Duration up_to(Duration most) { return Duration(below(most.count() + 1)); }
  Duration now_and_then(int percent, Duration most) { return chance(percent) ? up_to(most) : 0ms; }

 private:
  std::mt19937_64 random_;
};

struct PlannedCall {
  Time runs{};
  LimiterCall call;
};

std::vector<PlannedCall> plan(const Trial& trial, TrafficDice& dice) {
  const Duration window = trial.promised[limiter::window];
  const auto way = [&] {
    return dice.up_to(trial.latency) + dice.now_and_then(trial.fault_percent, 2 * window);
  };
  std::vector<PlannedCall> steps;
  for (int client = 1; client <= trial.clients; ++client) {
    Time now{};
    for (int made = 0; made < trial.calls; ++made) {
      const Time start = now + dice.now_and_then(trial.think_percent, window * 11 / 10);
      const Time runs = start + way();
      const Time quiet = runs + way();
      const bool unknown = dice.chance(trial.fault_percent);
      now = unknown ? start + dice.up_to(quiet - start) : quiet;
      steps.push_back({runs,
                       {start, now, quiet, 1 + dice.below(trial.max_cost),
                        unknown ? Outcome::info : Outcome::ok, client}});
    }
  }
  std::ranges::stable_sort(steps, {}, &PlannedCall::runs);
  return steps;
}

WrittenHistory play(Trial trial, int seed) {
  TrafficDice dice(seed);
  const Header header{.epoch_ms = 1'700'000'000'000 + dice.below(100'000), .rules = trial.promised};
  const std::int64_t tick = std::max<std::int64_t>(whole_ms(trial.actual[limiter::resolution]), 1);
  const std::int64_t phase = dice.below(tick);
  ModelLimiter limiter(trial.actual, trial.charges_refusals);
  std::vector<LimiterCall> calls;
  for (auto& [runs, call] : plan(trial, dice)) {
    for (; !trial.expiries.empty() && trial.expiries.back() < runs; trial.expiries.pop_back()) {
      limiter = ModelLimiter(trial.actual, trial.charges_refusals);
    }
    const bool fits = limiter.allow((header.epoch_ms + whole_ms(runs) + phase) / tick * tick, call.cost);
    if (call.outcome == Outcome::ok && !fits) call.outcome = Outcome::fail;
    calls.push_back(call);
  }
  return limiter_history(header, std::move(calls));
}

int caught_of_40(const Trial& trial, const MakeCheck& make = limiter::rate_bound().make) {
  int caught = 0;
  for (int seed = 0; seed < 40; ++seed)
    caught += play(trial, seed).judge(make).result == Result::violated ? 1 : 0;
  return caught;
}

Trial off_by(std::int64_t error, Trial trial) {
  trial.actual.parameters.set(limiter::limit, trial.actual[limiter::limit] + error);
  trial.actual.parameters.set(limiter::burst, trial.actual[limiter::burst] + error);
  return trial;
}

// 50,000 calls a second for four windows.
Trial saturating(Contract contract) {
  return {.promised = limiter_rules(contract, 200, 50ms), .clients = 50, .calls = 200, .think_percent = 0};
}

class LimiterTraffic : public ::testing::TestWithParam<Contract> {};

TEST_P(LimiterTraffic, ASoundLimiterRaisesNoAlarm) {
  for (int seed = 0; seed < 150; ++seed) {
    TrafficDice dice(seed);
    Rules rules = limiter_rules(GetParam(), 1 + dice.below(6), dice.chance(50) ? 1s : 50ms);
    rules.parameters.set(limiter::burst, 1 + dice.below(8));
    if (dice.chance(40))
      rules.parameters.set(limiter::resolution, rules[limiter::window] / (1 + dice.below(2)));
    Trial trial{.promised = rules,
                .max_cost = 1 + dice.below(3),
                .fault_percent = dice.chance(50) ? 5 : 0,
                .charges_refusals = dice.chance(50)};
    // The model's fixed window outlives its end by one reading, which here would be a whole tick.
    if (GetParam() == Contract::fixed && rules[limiter::resolution] > 0ms)
      trial.actual.parameters.set(limiter::window, trial.actual[limiter::window] - 1ms);
    const WrittenHistory history = play(trial, seed);
    EXPECT_NE(history.judge(limiter::rate_bound()).result, Result::violated) << seed;
    EXPECT_NE(history.judge(limiter::make_no_false_refusal).result, Result::violated) << seed;
  }
}

TEST_P(LimiterTraffic, OneTooManyOrTooFewIsCaughtInSmallTrials) {
  const Trial trial{.promised = limiter_rules(GetParam(), 5, 1s), .fault_percent = 2};
  EXPECT_GE(caught_of_40(off_by(1, trial)), 20);
  EXPECT_GE(caught_of_40(off_by(-1, trial), limiter::make_no_false_refusal), 10);
}

TEST_P(LimiterTraffic, OneTooManyIsCaughtUnderSaturation) {
  Trial trial = saturating(GetParam());
  const WrittenHistory sound = play(trial, 1);
  EXPECT_EQ(sound.judge(limiter::rate_bound()).result, Result::held);
  EXPECT_EQ(sound.judge(limiter::make_no_false_refusal).result, Result::held);
  // A bucket's slack is worth several calls at this rate, so its excess must add up over more windows.
  if (GetParam() == Contract::bucket) {
    trial.clients = 10;
    trial.calls = 800;
  }
  EXPECT_EQ(play(off_by(1, trial), 1).judge(limiter::rate_bound()).result, Result::violated);
}

TEST_P(LimiterTraffic, EveryViolationAfterAnEarlyExpiryReachesBackToOne) {
  int violations = 0;
  for (int seed = 0; seed < 100; ++seed) {
    TrafficDice dice(seed);
    const Trial trial{.promised = limiter_rules(GetParam(), 3, 1s),
                      .calls = 30,
                      .fault_percent = 2,
                      .expiries = {2s + dice.up_to(2s), dice.up_to(2s)}};
    for (const Violation& found : play(trial, seed).judge(limiter::rate_bound()).violations) {
      ++violations;
      const auto touches = [&](Time expiry) { return found.since <= expiry && expiry <= found.at; };
      EXPECT_TRUE(std::ranges::any_of(trial.expiries, touches)) << seed << ": " << found.summary;
    }
  }
  EXPECT_GE(violations, 20);
}

INSTANTIATE_TEST_SUITE_P(Contracts, LimiterTraffic, ::testing::ValuesIn(all_contracts),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST(FixedWindowTraffic, BreaksTheSlidingContract) {
  EXPECT_GE(caught_of_40({.promised = limiter_rules(Contract::sliding, 5, 1s),
                          .actual = limiter_rules(Contract::fixed, 5, 1s)}),
            5);
}

// More separate openings than are kept apart.
TEST(FixedWindowTraffic, IsStillJudgedAfterALongRun) {
  WrittenHistory history(limiter_rules(Contract::fixed, 1, 100ms));
  std::int64_t ms = 0;
  for (; ms < 500'000; ms += 103) history.invoke(ms, 1, allow()).ok(ms, 1);
  history.invoke(ms - 50, 1, allow()).ok(ms - 50, 1);
  const Judged judged = history.judge(limiter::rate_bound());
  ASSERT_EQ(judged.violations.size(), 1);
  EXPECT_EQ(whole_ms(judged.violations[0].at), ms - 50);
}

}  // namespace
}  // namespace lockstep::testing
