#include "search/search_chooser.hpp"

#include <set>

#include <gtest/gtest.h>

#include "support/workloads.hpp"
#include "trial/decisions.hpp"

namespace lockstep {
namespace {

constexpr int trials = 400;
constexpr Topic pause{"gc-pause", Nature::fault};
constexpr Topic second_pause{"gc-pause#2", Nature::fault};
constexpr Topic crash{"client-crash", Nature::fault};
constexpr Topic key{"key", Nature::input};

Plan plan_of(int clients, int calls) {
  return {.settings = {.workload = &workload_of(lock::schema),
                       .rules = {.schema = &lock::schema, .keys = {"k"}},
                       .clients = clients,
                       .calls = calls},
          .faults = {{find_fault("gc-pause")}, {find_fault("client-crash")}, {find_fault("delay")}}};
}

// To one client, over a hundred iterations.
std::vector<int> answers(Chooser& chooser, Question question) {
  std::vector<int> all;
  for (; question.label.call < 100; ++question.label.call) all.push_back(chooser.choose(question));
  return all;
}

std::vector<int> answers(const Plan& plan, std::int64_t trial, const Question& question,
                         search::Techniques techniques = {}) {
  search::SearchChooser chooser(plan, trial, techniques);
  return answers(chooser, question);
}

std::ptrdiff_t unusual(const std::vector<int>& all) { return std::ssize(all) - std::ranges::count(all, 0); }

int trials_where(const std::function<bool(int)>& holds) {
  int count = 0;
  for (int trial = 0; trial < trials; ++trial) count += holds(trial) ? 1 : 0;
  return count;
}

TEST(SearchChooser, DependsOnTheSeedAndTheTrialAlone) {
  Plan plan = plan_of(3, 12);
  const Question question{{.client = 1}, topics::lag, 8, 0.25};
  const std::vector<int> first = answers(plan, 7, question);
  EXPECT_NE(answers(plan, 8, question), first);
  EXPECT_EQ(answers(plan, 7, question), first);
  ++plan.seed;
  EXPECT_NE(answers(plan, 7, question), first);
}

TEST(SearchChooser, AnswersWithinTheOptions) {
  const Plan plan = plan_of(3, 12);
  for (const Topic* topic : {&topics::think, &topics::hold, &topics::lag, &pause, &key}) {
    for (const int options : {2, 3, 11}) {
      std::set<int> seen;
      for (int trial = 0; trial < 40; ++trial) {
        for (const int answer : answers(plan, trial, {{.client = 1}, *topic, options, 0.3}))
          seen.insert(answer);
      }
      EXPECT_EQ(std::ssize(seen), options) << topic->name;
      EXPECT_EQ(*seen.begin(), 0) << topic->name;
      EXPECT_EQ(*seen.rbegin(), options - 1) << topic->name;
    }
  }
}

TEST(SearchChooser, KeepsTheChancesOfInputsAndOfCertainFaults) {
  const Plan plan = plan_of(3, 12);
  for (int trial = 0; trial < trials; ++trial) {
    EXPECT_EQ(unusual(answers(plan, trial, {{}, pause, 2, 1, true})), 100);
    const Question input{{}, key, 5, 0.8};
    EXPECT_EQ(answers(plan, trial, input), answers(plan, trial, input, search::Techniques::none()));
  }
}

TEST(SearchChooser, KeepsAFixedChanceExceptInTrialsWithoutFaults) {
  const Plan plan = plan_of(3, 12);
  const Question fixed{{}, pause, 2, 0.2, true, {.site = Site::request}};
  const int faultless = trials_where([&](int trial) {
    const std::vector<int> all = answers(plan, trial, fixed);
    EXPECT_TRUE(unusual(all) == 0 || all == answers(plan, trial, fixed, search::Techniques::none()));
    return unusual(all) == 0;
  });
  EXPECT_NEAR(faultless, trials / 8.0, trials / 20.0);
}

TEST(SearchChooser, TriesFaultsApartAndTogether) {
  const Plan plan = plan_of(3, 12);
  std::set<std::pair<bool, bool>> seen;
  for (int trial = 0; trial < trials; ++trial) {
    const auto injections = [&](const Topic& fault) {
      return unusual(answers(plan, trial, {{}, fault, 2, 0.3})) > 0;
    };
    seen.emplace(injections(pause), injections(crash));
    EXPECT_EQ(injections(second_pause), injections(pause));
  }
  EXPECT_EQ(seen.size(), 4U);
}

TEST(SearchChooser, DrawsNoSettingInTheFirstTrial) {
  constexpr Topic stock{"initial", Nature::setting};
  EXPECT_EQ(unusual(answers(plan_of(3, 12), 0, {{}, stock, 4, 0.9})), 0);
  EXPECT_GT(unusual(answers(plan_of(3, 12), 1, {{}, stock, 4, 0.9})), 0);
}

TEST(SearchChooser, AnswersAtTheAskersChancesWithoutItsTechniques) {
  const Plan plan = plan_of(3, 12);
  for (const Topic* topic : {&topics::think, &topics::hold, &topics::lag, &pause}) {
    for (int trial = 0; trial < 40; ++trial) {
      const auto count = unusual(answers(plan, trial, {{}, *topic, 4, 0.5}, search::Techniques::none()));
      EXPECT_NEAR(static_cast<double>(count), 50, 22) << topic->name;
    }
  }
  EXPECT_EQ(unusual(answers(plan_of(3, 100), 1, {{.client = 1}, topics::leave}, search::Techniques::none())),
            0);
}

}  // namespace
}  // namespace lockstep
