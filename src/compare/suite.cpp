// A comparison as the test cases of a CI system.
#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "compare/forms.hpp"
#include "compare/tables.hpp"

namespace lockstep::compare {
namespace {

using report::Case;
using report::inert;
using report::Suite;

Case::State state_of(Survival::Outcome outcome, Verdict verdict) {
  using State = Case::State;
  const std::array states = {
      State::passed, State::tolerated, verdict == Verdict::fail ? State::failed : State::tolerated,
      verdict == Verdict::inconclusive ? State::inconclusive : State::skipped, State::skipped};
  return states.at(number(outcome));
}

// `told` is the suite of the cell's run.
std::string stories_of(const Survival& survival, const Suite& told) {
  std::string text;
  for (const Case& check : told.cases) {
    if (contains(survival.broken, check.name) || contains(survival.tolerated, check.name))
      text += fmt::format("{}: {}\n{}", check.name, check.message, check.detail);
  }
  return text;
}

}  // namespace

Suite comparison_suite(const Comparison& comparison, const std::vector<RunReport>& runs,
                       const std::filesystem::path& folder) {
  const std::array states = {Case::State::passed, Case::State::failed, Case::State::inconclusive};
  std::vector<std::string> sentences = {comparison.headline};
  for (const std::string& sentence : comparison.conclusion) add_once(sentences, sentence);
  Suite suite{inert(comparison.scenario), "comparison", {}};
  suite.cases.push_back({"ranking", states.at(number(comparison.verdict)), inert(joined(sentences, " ")),
                         inert(comparison_tables(comparison, runs, folder, report::Painter(false)), true)});
  const std::vector<Suite> told = report::suites_of(runs, folder);
  for (const Contender& contender : comparison.contenders) {
    for (std::size_t column = 0; column < contender.survival.size(); ++column) {
      const Survival& survival = contender.survival[column];
      const std::string effort = effort_words(survival);
      suite.cases.push_back({inert(fmt::format("{}, {}{}", contender.recipe, comparison.columns.at(column),
                                               survival.live ? " (live)" : "")),
                             state_of(survival.outcome, comparison.verdict),
                             inert(outcome_words(comparison, contender, column).text +
                                   (effort.empty() ? "" : " (" + effort + ")")),
                             survival.run ? stories_of(survival, told.at(*survival.run)) : ""});
    }
  }
  return suite;
}

}  // namespace lockstep::compare
