#include "check/limiter_search.hpp"
#include "support/property.hpp"

namespace lockstep::testing {
namespace {

using std::chrono::milliseconds;

constexpr std::int64_t slack = whole_ms(clock_slack);

LimiterCase small_case(Contract contract, std::int64_t refusal_tenths) {
  LimiterCase made{
      .header = {.epoch_ms = 1000 + between(0, 11), .rules = limiter_rules(contract, between(1, 2), 12ms)},
      .unit_costs = between(0, 3) > 0,
      .instant = between(0, 2) == 0};
  made.header.rules.parameters.set(limiter::burst, between(1, 3));
  if (!made.instant && between(0, 3) == 0) made.header.rules.parameters.set(limiter::resolution, 2ms);
  const int calls = static_cast<int>(between(2, 6));
  for (int client = 1; client <= calls; ++client) {
    LimiterCall call{.start = milliseconds(between(0, 28)),
                     .cost = made.unit_costs      ? 1
                             : between(0, 9) == 0 ? 4
                                                  : between(1, 2),
                     .client = client};
    const std::int64_t tenth = between(0, 9);
    call.outcome = tenth == 0 ? Outcome::info : tenth <= refusal_tenths ? Outcome::fail : Outcome::ok;
    call.end = call.start + milliseconds(made.instant ? 0 : between(0, between(0, 7) == 0 ? 16 : 2));
    call.quiet = call.end + milliseconds(call.outcome == Outcome::info && !made.instant ? between(0, 8) : 0);
    made.calls.push_back(call);
  }
  return made;
}

bool fits_fixed(const LimiterCase& tried) {
  struct Window {
    std::int64_t opened = 0;
    std::int64_t used = 0;
  };
  const Rules& rules = tried.header.rules;
  const auto step = [&](Window window, const LimiterCall& call, std::int64_t clock) {
    const std::int64_t cost = call.outcome == Outcome::ok ? call.cost : 0;
    const std::int64_t overdue = clock - window.opened - whole_ms(rules[limiter::window]);
    std::vector<Window> next;
    if (overdue >= -slack && cost <= rules[limiter::limit]) next.push_back({clock, cost});
    if (overdue <= slack && cost > 0 && window.used + cost <= rules[limiter::limit]) {
      next.push_back({window.opened, window.used + cost});
    }
    return next;
  };
  return some_readings_explain(tried, whole_ms(rules[limiter::resolution]), 0, false, Window{}, step);
}

// Whether calls that cost `total` may all run between two readings, both included.
bool stretch_allows(const Rules& rules, std::int64_t from, std::int64_t to, std::int64_t total) {
  const std::int64_t window = whole_ms(rules[limiter::window]);
  if (rules[limiter::contract] == Contract::bucket) {
    return (total - rules[limiter::burst]) * window <= (to - from + slack) * rules[limiter::limit];
  }
  const bool one_window = rules[limiter::contract] == Contract::aligned ? from / window == to / window
                                                                        : to - from < window - slack;
  return !one_window || total <= rules[limiter::limit];
}

bool fits_contract(LimiterCase tried) {
  const Rules& rules = tried.header.rules;
  if (rules[limiter::contract] == Contract::fixed) return fits_fixed(tried);
  std::erase_if(tried.calls, [](const LimiterCall& call) { return call.outcome != Outcome::ok; });
  using Log = std::vector<std::pair<std::int64_t, std::int64_t>>;  // each reading, and the cost from it on
  const auto step = [&](Log log, const LimiterCall& call, std::int64_t clock) {
    log.emplace_back(clock, 0);
    for (auto& [from, total] : log) {
      total += call.cost;
      if (!stretch_allows(rules, from, clock, total)) return std::vector<Log>{};
    }
    return std::vector<Log>{log};
  };
  const std::int64_t tick = whole_ms(rules[limiter::resolution]);
  const std::int64_t either_way = rules[limiter::contract] == Contract::aligned ? tick + slack : 0;
  return some_readings_explain(tried, std::max(tick, either_way), either_way, false, Log{}, step);
}

// Whether a sound limiter can have given these very answers.
bool sound_limiter_answers_so(const LimiterCase& tried) {
  const auto step = [](ModelLimiter limiter, const LimiterCall& call, std::int64_t clock) {
    const bool fits = limiter.allow(clock, call.cost);
    std::vector<ModelLimiter> next;
    if (call.outcome == Outcome::info || fits == (call.outcome == Outcome::ok))
      next.push_back(std::move(limiter));
    return next;
  };
  const Rules& rules = tried.header.rules;
  return std::ranges::any_of(std::array{false, true}, [&](bool charges_refusals) {
    return some_readings_explain(tried, whole_ms(rules[limiter::resolution]), 0, true,
                                 ModelLimiter(rules, charges_refusals), step);
  });
}

bool exact_for(const LimiterCase& tried) {
  const Contract contract = tried.header.rules[limiter::contract];
  return contract == Contract::aligned ? tried.unit_costs : contract != Contract::fixed && tried.instant;
}

class LimiterOracle : public ::testing::TestWithParam<Contract> {};

TEST_P(LimiterOracle, RateBoundAgrees) {
  int fitting = 0;
  int caught = 0;
  int missed = 0;
  check_property(600, [&] {
    const LimiterCase tried = small_case(GetParam(), 1);
    const bool violated =
        limiter_history(tried.header, tried.calls).judge(limiter::rate_bound()).result == Result::violated;
    const bool fits = fits_contract(tried);
    RC_ASSERT(!(violated && fits));
    if (exact_for(tried)) RC_ASSERT(violated || fits);
    ++(fits ? fitting : violated ? caught : missed);
  });
  EXPECT_GE(fitting, 100);
  EXPECT_GE(caught, 100);
  EXPECT_LE(missed * 10, caught);
  RecordProperty("fitting", fitting);
  RecordProperty("caught", caught);
  RecordProperty("missed", missed);
}

TEST_P(LimiterOracle, NoRefusalIsCalledFalseThatASoundLimiterCanGive) {
  int sound = 0;
  int caught = 0;
  check_property(600, [&] {
    const LimiterCase tried = small_case(GetParam(), 4);
    const Result result =
        limiter_history(tried.header, tried.calls).judge(limiter::make_no_false_refusal).result;
    if (sound_limiter_answers_so(tried)) {
      RC_ASSERT(result != Result::violated);
      sound += result == Result::held ? 1 : 0;
    }
    caught += result == Result::violated ? 1 : 0;
  });
  EXPECT_GE(sound, 40);
  EXPECT_GE(caught, 100);
}

INSTANTIATE_TEST_SUITE_P(Contracts, LimiterOracle, ::testing::ValuesIn(all_contracts),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace lockstep::testing
