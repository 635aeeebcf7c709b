#include <fmt/format.h>

#include "base/text.hpp"
#include "compare/forms.hpp"

namespace lockstep::compare {
namespace {

using State = report::Case::State;

State state_of(Survival::Outcome outcome, Verdict verdict) {
  const std::array states = {
      State::passed, State::tolerated, verdict == Verdict::fail ? State::failed : State::tolerated,
      verdict == Verdict::inconclusive ? State::inconclusive : State::skipped, State::skipped};
  return states.at(number(outcome));
}

// `told` is the suite of its run, if it had one.
report::Case case_of(const Survival& survival, const report::Suite* told, Verdict verdict) {
  report::Case whole{.state = state_of(survival.outcome, verdict)};
  std::vector<std::string> sentences;
  if (!survival.broken.empty())
    sentences.push_back(fmt::format("Unsafe: it breaks {}.", listed(survival.broken)));
  if (!survival.tolerated.empty())
    sentences.push_back(
        fmt::format("Violated, but tolerated or not required: {}.", listed(survival.tolerated)));
  if (!survival.reason.empty()) sentences.push_back(fmt::format("Nothing was shown: {}.", survival.reason));
  whole.message = report::inert(joined(sentences, " "));
  if (told == nullptr) return whole;
  for (const report::Case& check : told->cases) {
    if (contains(survival.broken, check.name) || contains(survival.tolerated, check.name))
      whole.detail += fmt::format("{}: {}\n{}", check.name, check.message, check.detail);
  }
  return whole;
}

}  // namespace

report::Suite comparison_suite(const Comparison& comparison, const std::vector<RunReport>& runs,
                               const std::filesystem::path& folder) {
  const std::array states = {State::passed, State::failed, State::inconclusive};
  report::Suite suite{report::inert(comparison.scenario), "comparison", {}};
  suite.cases.push_back({"ranking", states.at(number(comparison.verdict)),
                         report::inert(joined(comparison.conclusion, " ")),
                         report::inert(comparison_tables(comparison, report::Painter(false)), true)});
  const std::vector<report::Suite> told = report::suites_of(runs, folder);
  for (const Contender& contender : comparison.contenders) {
    for (std::size_t column = 0; column < contender.survival.size(); ++column) {
      const Survival& survival = contender.survival[column];
      suite.cases.push_back(
          case_of(survival, survival.run ? &told.at(*survival.run) : nullptr, comparison.verdict));
      suite.cases.back().name = report::inert(fmt::format(
          "{}, {}{}", contender.recipe, comparison.columns.at(column), survival.live ? " (live)" : ""));
    }
  }
  return suite;
}

}  // namespace lockstep::compare
