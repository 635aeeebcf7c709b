#include <bit>
#include <sstream>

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
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;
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
      .measured = {{{compare::Measure::throughput, around(speed)}, {compare::Measure::p99, around(speed)}}}};
}

compare::Contender missing(compare::Contender contender, int rounds) {
  contender.measured.missed_rounds = rounds;
  contender.measured.figures[compare::Measure::achieved_rate] = around(100);
  return contender;
}

compare::Comparison ranked(std::vector<compare::Contender> contenders, bool interrupted = false) {
  return compare::rank({.scenario = "stock",
                        .unit = "successes/s",
                        .repeats = 5,
                        .interrupted = interrupted,
                        .columns = {"none", "gc-pause"},
                        .required = {"no-overdraft", "no-false-refusal"},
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
  EXPECT_THAT(comparison.recommended, ElementsAre("quick"));
  EXPECT_EQ(comparison.headline, "Recommended: quick, the fastest safe recipe.");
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
  EXPECT_THAT(comparison.recommended, ElementsAre("b", "a"));
  EXPECT_EQ(comparison.headline,
            "A tie: b and a are safe, and these runs cannot tell them apart in speed or fairness.");
}

TEST(Rank, LatencyDecidesAmongTheFastestAlone) {
  compare::Contender steady = contender("steady", 100, tolerated);
  steady.measured.figures[compare::Measure::p99] = around(20);
  const compare::Comparison comparison = ranked({contender("jerky", 101), steady, contender("slow", 1)});
  EXPECT_EQ(comparison.headline,
            "Recommended: steady, which has the lowest p99 of the fastest safe recipes.");
  EXPECT_THAT(comparison.conclusion,
              Contains("steady still breaks no-false-refusal (gc-pause), which the scenario allows."));
}

TEST(Rank, TheHeadlineSaysWhyNothingIsRecommended) {
  const std::vector<std::pair<compare::Comparison, std::string>> cases = {
      {ranked({contender("a", 1, broken), contender("b", 2, broken)}), "every recipe is unsafe"},
      {ranked({contender("a", 1, broken), contender("b", 2, unshown)}), "no recipe was shown to be safe"},
      {ranked({contender("a", 1, broken), contender("b", 0)}), "no safe recipe served a call under load"},
      {ranked({contender("a", 1), contender("b", 2)}, true), "the comparison was interrupted"},
      {ranked({missing(contender("a", 1), 5), missing(contender("b", 2), 5)}),
       "every safe recipe missed the offered rate"}};
  for (const auto& [comparison, why] : cases) {
    EXPECT_EQ(comparison.headline, "No recommendation: " + why + ".");
    EXPECT_THAT(comparison.recommended, IsEmpty());
  }
}

TEST(Rank, ARecipeThatMissedTheRateWinsNothingOnSpeed) {
  compare::Contender overloaded = missing(contender("overloaded", 900), 3);
  overloaded.measured.figures[compare::Measure::p99] = around(1);
  const compare::Comparison comparison = ranked({overloaded, missing(contender("stalled", 100), 2)});
  EXPECT_THAT(standings(comparison), ElementsAre("stalled 1", "overloaded 2"));
  EXPECT_THAT(comparison.contenders[0].best,
              ElementsAre(compare::Measure::throughput, compare::Measure::p99));
  EXPECT_THAT(comparison.contenders[1].best, IsEmpty());
  EXPECT_THAT(comparison.recommended, ElementsAre("stalled"));
  EXPECT_THAT(comparison.conclusion,
              Contains("overloaded missed the offered rate, so it cannot win on speed."));

  const compare::Comparison both = ranked({overloaded, missing(contender("b", 1), 5)});
  EXPECT_EQ(both.verdict, Verdict::pass);
  EXPECT_THAT(both.contenders[0].best, IsEmpty());
  EXPECT_EQ(ranked({overloaded, contender("b", 1, broken)}).headline,
            "Recommended: overloaded, the only recipe shown to be safe, though it missed the offered rate.");
}

TEST(Rank, OnACurveAMissedRateCountsOnlyIfASafeRivalKeptIt) {
  for (const auto& [rival_fares, rival_misses, winner] :
       {std::tuple(held, 0, "rival"), {held, 5, "quick"}, {broken, 0, "quick"}}) {
    compare::Contender quick = contender("quick", 900);
    compare::Contender rival = contender("rival", 100, rival_fares);
    quick.curve = {quick.measured, missing(quick, 5).measured};
    rival.curve = {rival.measured, missing(rival, rival_misses).measured};
    const compare::Comparison comparison = compare::rank({.repeats = 5,
                                                          .columns = {"none", "gc-pause"},
                                                          .varied = "rate",
                                                          .points = {10, 20},
                                                          .contenders = {quick, rival}});
    EXPECT_THAT(comparison.recommended, ElementsAre(winner));
  }
}

TEST(Rank, WithoutAWinnerItFailsOnlyIfAllAreUnsafe) {
  EXPECT_EQ(ranked({contender("a", 1, broken), contender("b", 2, broken)}).verdict, Verdict::fail);
  EXPECT_EQ(ranked({contender("a", 1, broken), contender("b", 2, unshown)}).verdict, Verdict::inconclusive);
  EXPECT_EQ(ranked({contender("a", 1, broken), contender("idle", 0)}).verdict, Verdict::inconclusive);
  const compare::Comparison cut = ranked({contender("a", 1), contender("b", 2)}, true);
  EXPECT_EQ(cut.verdict, Verdict::inconclusive);
  EXPECT_THAT(standings(cut), ElementsAre("a safe", "b safe"));
}

// It passes on the least evidence that counts.
RunReport barely_enough(const std::string& mode) {
  return {.mode = mode,
          .verdict = Verdict::pass,
          .trials = mode == "sim" ? 100 : 1,
          .tally = {.by_outcome = {100, 100, 100}, .successes = 30},
          .faults = {{"delay", 30}}};
}

TEST(SurvivalOf, ThinEvidenceShowsNothing) {
  using Change = void (*)(RunReport&);
  const std::vector<std::tuple<std::string, Change, std::string>> cases = {
      {"sim", [](RunReport& run) { --run.trials; }, "fewer than 100 trials, so raise --trials"},
      {"live", [](RunReport& run) { --run.tally.by_outcome[1]; },
       "fewer than 300 calls, so raise --duration"},
      {"live", [](RunReport& run) { --run.tally.successes; },
       "fewer than 30 successful calls, so raise --duration"},
      {"sim", [](RunReport& run) { --run.faults["delay"]; }, "fewer than 30 faults, so raise --trials"},
      {"sim", [](RunReport& run) { run.faults["delay"] = 0; }, "the fault was never injected"},
      {"sim", [](RunReport& run) { run.verdict = Verdict::skipped; }, ""}};
  for (const auto& [mode, thin_out, reason] : cases) {
    RunReport run = barely_enough(mode);
    EXPECT_EQ(compare::survival_of(run, 0, compare::fewest_injections).outcome, held);
    thin_out(run);
    EXPECT_EQ(compare::survival_of(run, 0, compare::fewest_injections).outcome, unshown) << reason;
    EXPECT_EQ(compare::survival_of(run, 0, compare::fewest_injections).reason, reason);
  }
}

TEST(SurvivalOf, OneTrialCanBreakARecipeButNotShowThatItsViolationsAreAllTolerated) {
  RunReport run = barely_enough("sim");
  run.trials = 1;
  run.checks = {{.name = "progress", .result = Result::violated, .required = true, .violations = 1}};
  EXPECT_EQ(compare::survival_of(run, 0, 1).outcome, broken);
  run.checks[0].tolerated = 1;
  EXPECT_EQ(compare::survival_of(run, 0, 1).outcome, unshown);
}

TEST(SurvivalOf, OnlyFaultsThatMeetEachPointNeedNoNumber) {
  Plan plan;
  EXPECT_EQ(compare::injections_needed(plan), 0);
  plan.faults.emplace_back();
  plan.settings.mode = Mode::live;
  EXPECT_EQ(compare::injections_needed(plan), compare::fewest_injections);
  plan.settings.min_injections = 3;
  EXPECT_EQ(compare::injections_needed(plan), 1);
  plan.faults[0].chance = 0.01;
  EXPECT_EQ(compare::injections_needed(plan), compare::fewest_injections);
}

TEST(SurvivalUnderLoad, OneBrokenRoundIsNotForgotten) {
  const RunReport failed{
      .verdict = Verdict::fail,
      .checks = {{.name = "progress", .result = Result::violated, .required = true, .violations = 1}}};
  const std::vector<RunReport> runs = {{.verdict = Verdict::inconclusive}, failed, barely_enough("live")};
  EXPECT_EQ(compare::survival_under_load(runs, {0}).outcome, moot);
  EXPECT_EQ(compare::survival_under_load(runs, {0, 1, 2}).outcome, broken);
  EXPECT_EQ(compare::survival_under_load(runs, {0, 1, 2}).run, 1);
}

TEST(SurvivalUnderLoad, ConclusiveRoundsAddUp) {
  std::vector<RunReport> runs(3, barely_enough("live"));
  runs[0].tally.by_outcome = {30, 12, 0};
  runs[1].tally.by_outcome = {200, 58, 0};
  runs[2].verdict = Verdict::inconclusive;
  EXPECT_EQ(compare::survival_under_load(runs, {0, 2}).outcome, moot);
  EXPECT_EQ(compare::survival_under_load(runs, {0, 1, 2}).outcome, held);
  EXPECT_EQ(compare::survival_under_load(runs, {0, 1, 2}).effort.calls(), 300);
}

TEST(AddSamples, ALimiterCountsItsRefusalsAndARoundThatServedNobodyHasNoSpeed) {
  RunReport run{.tally = {.successes = 10},
                .latency = {{"allow", {Duration(), Duration(), std::chrono::milliseconds(2)}}},
                .load = {.calls_per_s = 1000, .successes_per_s = 10, .commands_per_success = 100}};
  compare::Measurements limiter;
  compare::add_samples(run, workload_of(limiter::schema), limiter);
  EXPECT_THAT(limiter.figures[compare::Measure::throughput].values, ElementsAre(1000));
  EXPECT_THAT(limiter.figures[compare::Measure::commands].values, ElementsAre(1));

  run.latency = {{"deduct", run.latency.at("allow")}};
  compare::Measurements stock;
  compare::add_samples(run, workload_of(stock::schema), stock);
  run.tally.successes = 0;
  compare::add_samples(run, workload_of(stock::schema), stock);
  run.interrupted = true;
  compare::add_samples(run, workload_of(stock::schema), stock);
  EXPECT_THAT(stock.figures[compare::Measure::throughput].values, ElementsAre(10, 0));
  EXPECT_THAT(stock.figures[compare::Measure::p99].values, ElementsAre(2));
  EXPECT_THAT(stock.figures[compare::Measure::commands].values, ElementsAre(100));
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
  wide.measured.figures[compare::Measure::throughput] = {{810, 900, 945}};
  const compare::Comparison comparison = ranked({wide, contender("@b\x1b", 100, tolerated)});
  const std::string summary = compare::comparison_markdown(comparison, {}, "out", 1U << 20U);
  EXPECT_THAT(summary, StartsWith("## Recommended: `@b\\x1b,` the only recipe shown to be safe.\n"));
  EXPECT_THAT(summary, HasSubstr("| `@b\\x1b` | 1 | **\\*100 ±1%** | **\\*100 ±1%** | - | - | - |\n"
                                 "| `a\\|b @me\\x1b` | **UNSAFE** | 900 ±10% | 902 ±1% | - | - | - |\n"));
  EXPECT_THAT(summary, HasSubstr("| gc-pause | known limit: no-false-refusal | **breaks no-overdraft** |\n"));
  const std::string terminal = compare::comparison_terminal(comparison, {}, "out", report::Painter(false));
  EXPECT_THAT(terminal, EndsWith("\nRecommended: @b\\x1b, the only recipe shown to be safe.\n"));
  EXPECT_THAT(terminal, Not(HasSubstr("\x1b")));
}

TEST(ComparisonForms, ACellHasItsEvidenceAndEachWitness) {
  std::vector<RunReport> runs = {barely_enough("sim"), barely_enough("live")};
  runs[0].trials = 2000;
  runs[0].checks = {{.name = "no-overdraft",
                     .result = Result::violated,
                     .required = true,
                     .violations = 2,
                     .witness = Witness{.replay = "replays/a.json"},
                     .other_witnesses = {{.replay = "replays/b.json"}}}};
  runs[1].checks = {{.name = "fair", .result = Result::violated, .violations = 1, .witness = Witness()},
                    {.name = "wait-time", .result = Result::unknown, .required = true}};
  compare::Contender racy = contender("racy", 1);
  racy.survival = {compare::survival_of(runs[1], 1, 0), compare::survival_of(runs[0], 0, 1)};
  const compare::Comparison comparison = ranked({racy, contender("b", 1)});
  EXPECT_THAT(compare::comparison_terminal(comparison, runs, "out", report::Painter(false)),
              HasSubstr("racy  UNSAFE\n"
                        "  breaks no-overdraft\n"
                        "    gc-pause (2,000 trials, 30 faults)\n"
                        "      lockstep replay out/replays/a.json\n"
                        "      lockstep replay out/replays/b.json\n"
                        "  breaks fair (not required); nothing to judge for wait-time\n"
                        "    none (300 calls in live, 100 refused, 30 faults)\n"
                        "      out/report.html#run-2-fair\n"));
  EXPECT_THAT(compare::comparison_markdown(comparison, runs, "out", 1U << 20U),
              HasSubstr("**breaks no-overdraft**<br>2,000 trials, 30 faults<br>Witnesses: "
                        "[no-overdraft](report.html#run-1-no-overdraft), "
                        "[no-overdraft 2](report.html#run-1-no-overdraft-2) |"));
  EXPECT_EQ(compare::comparison_suite(comparison, runs, "out").cases.back().message,
            "breaks no-overdraft (2,000 trials, 30 faults)");
}

TEST(ComparisonForms, LongNamesAndReasonsFitAHundredColumns) {
  compare::Contender wordy = contender(std::string(80, 'a'), 123456, unshown);
  for (int word = 0; word < 40; ++word) wordy.survival[1].reason += " word";
  std::istringstream lines(compare::comparison_terminal(
      ranked({wordy, missing(contender(std::string(80, 'b'), 1), 5)}), {}, "out", report::Painter(false)));
  std::size_t widest = 0;
  for (std::string line; std::getline(lines, line);) widest = std::max(widest, line.size());
  EXPECT_GT(widest, 80);
  EXPECT_LE(widest, 100);
}

}  // namespace
}  // namespace lockstep::testing
