#include <bit>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "compare/forms.hpp"
#include "report/forms.hpp"
#include "report/xml.hpp"
#include "support/workloads.hpp"

namespace lockstep::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using enum compare::Survival::Outcome;

compare::Samples around(double middle, int count = 5) {
  compare::Samples samples;
  for (int round = 0; round < count; ++round) samples.values.push_back(middle * (1 + (0.001 * round)));
  return samples;
}

bool faster(const compare::Samples& ours, const compare::Samples& theirs) {
  return compare::beats(ours, theirs, compare::Measure::throughput);
}

TEST(Beats, TakesFiveRepeatsHoweverWideTheGap) {
  for (int count = 1; count < compare::fewest_telling_repeats; ++count)
    EXPECT_FALSE(faster(around(1e6, count), around(1, count)));
  EXPECT_TRUE(faster(around(1e6), around(1)));
  EXPECT_TRUE(faster(around(1e6, compare::most_repeats), around(1, compare::most_repeats)));
  EXPECT_FALSE(faster(around(1), around(1e6)));
}

TEST(Beats, ASteadyButSlightDifferenceIsATie) {
  EXPECT_FALSE(faster(around(104), around(100)));
  EXPECT_TRUE(faster(around(106), around(100)));
}

TEST(Beats, LessLatencyAndMoreFairnessAreBetter) {
  EXPECT_TRUE(compare::beats(around(1), around(2), compare::Measure::p99));
  EXPECT_FALSE(compare::beats(around(2), around(1), compare::Measure::p99));
  EXPECT_TRUE(compare::beats(around(0.9), around(0.5), compare::Measure::fairness));
}

TEST(Beats, OneStrayRoundMakesATieOfFiveButNotOfNine) {
  for (const int count : {5, 9}) {
    compare::Samples stalled = around(200, count);
    stalled.values.front() = 1;
    EXPECT_EQ(faster(stalled, around(100, count)), count == 9);
  }
  EXPECT_FALSE(faster({{100, 200, 200, 200, 200}}, {{50, 50, 50, 50, 100}})) << "an equal figure is no win";
}

// Between equal recipes every way to deal the figures is as likely as any other. The counts are those of the
// tables of the Mann-Whitney test at 1%: U of at most 0, 2, 4 and 7.
TEST(Beats, ChanceNamesAWinnerLessThanOnceInAHundred) {
  for (const auto& [count, expected] : std::map<int, int>{{4, 0}, {5, 2}, {6, 8}, {7, 24}, {8, 90}}) {
    int deals = 0;
    int winners = 0;
    for (unsigned hand = 0; hand < 1U << static_cast<unsigned>(2 * count); ++hand) {
      if (std::popcount(hand) != count) continue;
      std::array<compare::Samples, 2> dealt;
      for (unsigned card = 0; std::cmp_less(card, 2 * count); ++card)
        dealt.at((hand >> card) & 1U).values.push_back(1U << card);
      ++deals;
      winners += faster(dealt[0], dealt[1]) || faster(dealt[1], dealt[0]) ? 1 : 0;
    }
    EXPECT_EQ(winners, expected) << count;
    EXPECT_LT(100 * winners, deals);
  }
}

compare::Contender contender(std::string name, double speed, compare::Survival::Outcome under_fault = held) {
  compare::Survival survival{.outcome = under_fault};
  if (under_fault == broken) survival.broken = {"no-overdraft"};
  if (under_fault == tolerated) survival.tolerated = {"no-false-refusal"};
  if (under_fault == unshown) survival.reason = "the fault was never injected";
  return {
      .recipe = std::move(name),
      .survival = {{.outcome = held}, survival},
      .measured = {{compare::Measure::throughput, around(speed)}, {compare::Measure::p99, around(speed)}}};
}

compare::Comparison ranked(std::vector<compare::Contender> contenders, bool interrupted = false) {
  return compare::rank({.scenario = "stock",
                        .unit = "successes/s",
                        .repeats = 5,
                        .interrupted = interrupted,
                        .columns = {"none", "gc-pause"},
                        .contenders = std::move(contenders)});
}

std::vector<std::string> standings(const compare::Comparison& comparison) {
  std::vector<std::string> found;
  for (const compare::Contender& each : comparison.contenders)
    found.push_back(each.recipe + " " +
                    (each.place ? std::to_string(*each.place) : std::string(name_of(each.safety))));
  return found;
}

TEST(Rank, SpeedWinsNothingWithoutSafety) {
  const compare::Comparison comparison =
      ranked({contender("racy", 9000, broken), contender("untried", 5000, unshown),
              contender("slow", 10, tolerated), contender("quick", 100, moot)});
  EXPECT_THAT(standings(comparison), ElementsAre("quick 1", "slow 2", "untried unproven", "racy unsafe"));
  EXPECT_EQ(comparison.verdict, Verdict::pass);
  EXPECT_THAT(comparison.contenders[2].best, IsEmpty());
  EXPECT_THAT(comparison.contenders[3].best, IsEmpty());
  EXPECT_THAT(comparison.conclusion,
              ElementsAre("Fastest of the safe recipes: quick.", "Lowest p99 of the safe recipes: slow.",
                          "untried is unproven (gc-pause): the fault was never injected.",
                          "racy is unsafe: it breaks no-overdraft (gc-pause)."));
}

TEST(Rank, ARecipeThatNobodyBeatsSharesFirstPlace) {
  const compare::Comparison comparison =
      ranked({contender("c", 100), contender("b", 104), contender("a", 108)});
  EXPECT_THAT(standings(comparison), ElementsAre("b 1", "a 1", "c 2"));
  EXPECT_THAT(comparison.conclusion, Contains("Fastest of the safe recipes: a tie between b and a."));
}

TEST(Rank, WithoutAWinnerItFailsOnlyIfAllAreUnsafe) {
  EXPECT_EQ(ranked({contender("a", 1, broken), contender("b", 2, broken)}).verdict, Verdict::fail);
  EXPECT_EQ(ranked({contender("a", 1, broken), contender("b", 2, unshown)}).verdict, Verdict::inconclusive);
  EXPECT_EQ(ranked({contender("a", 1, broken), contender("idle", 0)}).verdict, Verdict::inconclusive);
  const compare::Comparison cut = ranked({contender("a", 1), contender("b", 2)}, true);
  EXPECT_EQ(cut.verdict, Verdict::inconclusive);
  EXPECT_THAT(standings(cut), ElementsAre("a safe", "b safe"));
}

TEST(SurvivalOf, APassShowsNothingIfItsFaultWasNeverInjected) {
  RunReport run{.verdict = Verdict::pass, .faults = {{"delay", 0}}};
  EXPECT_EQ(compare::survival_of(run, 0, true).outcome, unshown);
  run.faults["delay"] = 1;
  EXPECT_EQ(compare::survival_of(run, 0, true).outcome, held);
  run.verdict = Verdict::skipped;
  EXPECT_EQ(compare::survival_of(run, 0, true).outcome, unshown);
}

TEST(SurvivalOf, OneBrokenRoundUnderLoadIsNotForgotten) {
  const RunReport failed{
      .verdict = Verdict::fail,
      .checks = {{.name = "progress", .result = Result::violated, .required = true, .violations = 1}}};
  compare::Survival survival;
  compare::add_load_survival({.verdict = Verdict::inconclusive}, 0, survival);
  EXPECT_EQ(survival.outcome, moot);
  compare::add_load_survival(failed, 1, survival);
  compare::add_load_survival({.verdict = Verdict::pass}, 2, survival);
  EXPECT_EQ(survival.outcome, broken);
  EXPECT_EQ(survival.run, 1);
}

TEST(AddSamples, ALimiterCountsItsRefusalsAndARoundThatServedNobodyHasNoSpeed) {
  RunReport run{.tally = {.successes = 10},
                .latency = {{"allow", {Duration(), Duration(), std::chrono::milliseconds(2)}}},
                .load = {.calls_per_s = 1000, .successes_per_s = 10, .commands_per_success = 100}};
  compare::Measurements limiter;
  compare::add_samples(run, workload_of(limiter::schema), limiter);
  EXPECT_THAT(limiter[compare::Measure::throughput].values, ElementsAre(1000));
  EXPECT_THAT(limiter[compare::Measure::commands].values, ElementsAre(1));

  run.latency = {{"deduct", run.latency.at("allow")}};
  compare::Measurements stock;
  compare::add_samples(run, workload_of(stock::schema), stock);
  run.tally.successes = 0;
  compare::add_samples(run, workload_of(stock::schema), stock);
  run.interrupted = true;
  compare::add_samples(run, workload_of(stock::schema), stock);
  EXPECT_THAT(stock[compare::Measure::throughput].values, ElementsAre(10, 0));
  EXPECT_THAT(stock[compare::Measure::p99].values, ElementsAre(2));
  EXPECT_THAT(stock[compare::Measure::commands].values, ElementsAre(100));
}

TEST(ComparisonForms, JUnitHasTheVerdictOfTheComparison) {
  for (const auto& [other, failures, errors] : {std::tuple(held, 0, 0), {unshown, 0, 2}, {broken, 3, 0}}) {
    const compare::Comparison comparison =
        ranked({contender("<a>\xff", 9, broken), contender("b", 1, other)});
    const Element root =
        parse_xml(report::junit_xml(compare::comparison_suite(comparison, {}, "out"), Duration()));
    EXPECT_EQ(root.all("testcase").size(), 5);
    EXPECT_EQ(root.all("failure").size(), failures);
    EXPECT_EQ(root.all("error").size(), errors);
    EXPECT_EQ(root.attributes.at("failures"), std::to_string(failures));
    EXPECT_THAT(root.all("testcase").front().children.at(0).text, HasSubstr(R"(<a>\xff  UNSAFE)"));
  }
}

TEST(ComparisonForms, TheTableHasARowForEachRecipeAndTextStaysText) {
  compare::Contender wide = contender("a|b @me\x1b", 900, broken);
  wide.measured[compare::Measure::throughput] = {{810, 900, 945}};
  const compare::Comparison comparison = ranked({wide, contender("b", 100, tolerated)});
  EXPECT_THAT(compare::comparison_markdown(comparison, {}, "out", 1U << 20U),
              HasSubstr("| `b` | 1 | ✓ | a | **\\*100 ±1%** | **\\*100 ±1%** | - | - | - |\n"
                        "| `a\\|b @me\\x1b` | **UNSAFE** | ✓ | **✗B** | 900 ±10% | 902 ±1% | - | - | - |\n"));
  const std::string terminal = compare::comparison_terminal(comparison, {}, "out", report::Painter(false));
  EXPECT_THAT(terminal, HasSubstr("Violated: A no-false-refusal, B no-overdraft."));
  EXPECT_THAT(terminal, Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace lockstep::testing
