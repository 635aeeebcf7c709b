#include "run/search_chooser.hpp"

#include <set>

#include <gtest/gtest.h>

#include "run/decisions.hpp"

namespace lockstep {
namespace {

constexpr int trials = 400;
constexpr Topic pause{"gc-pause", Nature::fault};
constexpr Topic second_pause{"gc-pause#2", Nature::fault};
constexpr Topic crash{"client-crash", Nature::fault};
constexpr Topic key{"key", Nature::input};

Plan plan_of(int clients, int calls) {
  return {.settings = {.rules = {.keys = {"k"}}, .clients = clients, .calls = calls},
          .faults = {{find_fault("gc-pause")}, {find_fault("client-crash")}, {find_fault("delay")}}};
}

// Of each client that takes any.
std::vector<int> turns_in(const Plan& plan, std::int64_t trial) {
  SearchChooser chooser(plan, trial);
  std::vector<int> turns;
  for (int seat = 1; seat <= plan.settings.clients; ++seat) {
    Label label{.client = seat};
    while (label.call < plan.settings.calls && chooser.choose({label, topics::leave}) == 0) ++label.call;
    if (label.call > 0) turns.push_back(label.call);
  }
  return turns;
}

int total_turns(const Plan& plan, std::int64_t trial) {
  const std::vector<int> turns = turns_in(plan, trial);
  return static_cast<int>(turns.size()) * turns.at(0);
}

// To one client, over a hundred turns.
std::vector<int> answers(Chooser& chooser, Question question) {
  std::vector<int> all;
  for (; question.label.call < 100; ++question.label.call) all.push_back(chooser.choose(question));
  return all;
}

std::vector<int> answers(const Plan& plan, std::int64_t trial, const Question& question,
                         Techniques techniques = {}) {
  SearchChooser chooser(plan, trial, techniques);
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

TEST(SearchChooser, GivesTheFirstTrialAndEveryEighthItsFullSize) {
  const Plan plan = plan_of(5, 12);
  for (int trial = 0; trial < trials; trial += 8)
    EXPECT_EQ(turns_in(plan, trial), std::vector(5, 12)) << trial;
}

TEST(SearchChooser, MakesMostTrialsShorter) {
  const Plan plan = plan_of(3, 12);
  EXPECT_GT(trials_where([&](int trial) { return total_turns(plan, trial) <= 24; }), trials * 3 / 4);
}

TEST(SearchChooser, KeepsMoreClientsThanPermits) {
  Plan plan = plan_of(8, 12);
  plan.settings.rules.permits = 3;
  std::set<std::size_t> counts;
  for (int trial = 0; trial < trials; ++trial) counts.insert(turns_in(plan, trial).size());
  EXPECT_EQ(counts, (std::set<std::size_t>{4, 5, 6, 7, 8}));
}

TEST(SearchChooser, LeavesTheSmallestScenarioWhole) {
  for (int trial = 0; trial < trials; ++trial) EXPECT_EQ(turns_in(plan_of(1, 1), trial), std::vector{1});
}

TEST(SearchChooser, LetsMostTrialsExhaustALargeStockOrLimit) {
  Plan stock = plan_of(3, 150);
  stock.settings.rules.workload = Workload::stock;
  stock.settings.initial = 330;
  Plan limiter = plan_of(3, 150);
  limiter.settings.rules.workload = Workload::limiter;
  limiter.settings.rules.limit = 330;
  for (const Plan& plan : {stock, limiter})
    EXPECT_GT(trials_where([&](int trial) { return total_turns(plan, trial) > 330; }), trials / 2);
}

TEST(SearchChooser, KeepsFixedChancesAndThoseOfInputs) {
  const Plan plan = plan_of(3, 12);
  for (int trial = 0; trial < trials; ++trial) {
    EXPECT_EQ(unusual(answers(plan, trial, {{}, pause, 2, 1, true})), 100);
    for (const Question& question : {Question{{}, pause, 2, 0.2, true}, Question{{}, key, 5, 0.8}})
      EXPECT_EQ(answers(plan, trial, question), answers(plan, trial, question, Techniques::none()));
  }
}

TEST(SearchChooser, DrawsTrialsWithNoFaultWithOneAndWithMany) {
  Plan plan = plan_of(3, 12);
  plan.faults.resize(1);
  const auto strikes = [&](int trial) { return unusual(answers(plan, trial, {{}, pause, 11, 0.15})); };
  EXPECT_GT(trials_where([&](int trial) { return strikes(trial) == 0; }), trials / 20);
  EXPECT_GT(trials_where([&](int trial) { return strikes(trial) == 1; }), trials / 20);
  EXPECT_GT(trials_where([&](int trial) { return strikes(trial) > 40; }), trials / 4);
  EXPECT_EQ(trials_where([&](int trial) { return strikes(trial) > 85; }), 0);
}

TEST(SearchChooser, TriesFaultsApartAndTogether) {
  const Plan plan = plan_of(3, 12);
  std::set<std::pair<bool, bool>> seen;
  for (int trial = 0; trial < trials; ++trial) {
    const auto strikes = [&](const Topic& fault) {
      return unusual(answers(plan, trial, {{}, fault, 2, 0.3}, {.rates = false})) > 0;
    };
    seen.emplace(strikes(pause), strikes(crash));
    EXPECT_EQ(strikes(second_pause), strikes(pause));
  }
  EXPECT_EQ(seen.size(), 4U);
}

TEST(SearchChooser, LetsClientsThinkInUnisonInSomeTrials) {
  const Plan plan = plan_of(3, 12);
  const auto in_unison = [&](Techniques techniques) {
    return trials_where([&](int trial) {
      return answers(plan, trial, {{.client = 1}, topics::think, 11, 0.5}, techniques) ==
             answers(plan, trial, {{.client = 2}, topics::think, 11, 0.5}, techniques);
    });
  };
  EXPECT_GT(in_unison({}), trials / 2);
  EXPECT_LT(in_unison({}), trials * 7 / 8);
  EXPECT_EQ(in_unison({.unison = false}), 0);
}

TEST(SearchChooser, AnswersAtTheAskersChancesWithoutItsTechniques) {
  const Plan plan = plan_of(3, 12);
  for (const Topic* topic : {&topics::think, &topics::hold, &topics::lag, &pause}) {
    for (int trial = 0; trial < 40; ++trial) {
      const auto count = unusual(answers(plan, trial, {{}, *topic, 4, 0.5}, Techniques::none()));
      EXPECT_NEAR(static_cast<double>(count), 50, 22) << topic->name;
    }
  }
  EXPECT_EQ(unusual(answers(plan_of(3, 100), 1, {{.client = 1}, topics::leave}, Techniques::none())), 0);
}

}  // namespace
}  // namespace lockstep
