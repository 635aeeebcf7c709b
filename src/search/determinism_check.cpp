#include "search/determinism_check.hpp"

#include <fmt/format.h>

#include "search/difference.hpp"

namespace lockstep::search {

std::optional<std::string> difference_of_rerun(TrialRunner& runner, const TrialResult& trial_result) {
  const std::int64_t trial = trial_result.header.trial;
  Scripted chooser(trial_result.decisions);
  const TrialResult again = runner.play(trial, chooser);
  if (again.hash == trial_result.hash) return std::nullopt;
  return fmt::format("in trial {}, {}", trial,
                     first_difference(trial_result, "at first", again, "the second time")
                         .value_or("the same commands led to other results"));
}

void note_difference(const std::string& difference, RunReport& report) {
  report.difference = difference;
  report.notes.push_back("it does not repeat, so its digest and replays may vary: " + difference);
}

TrialResult play_punctually(TrialRunner& runner, const TrialResult& trial_result) {
  Decisions decisions = trial_result.decisions;
  decisions.push_back({{}, std::string(topics::punctual.name), 1});
  Scripted chooser(decisions);
  return runner.play(trial_result.header.trial, chooser);
}

std::optional<TrialResult> DeterminismCheck::replacement_for(const TrialResult& trial_result) {
  std::vector<std::string_view> doubted;
  for (const Findings& findings : trial_result.findings) {
    const std::string_view check = findings.kind->name;
    if (findings.untolerated() && contains(run_spec_.plan.policy.required, check) &&
        !confirmed_.contains(check))
      doubted.push_back(check);
  }
  if (doubted.empty()) return std::nullopt;
  if (!runner_) runner_.emplace(run_spec_);
  TrialResult punctual = play_punctually(*runner_, trial_result);
  const auto recurs = [&](std::string_view check) { return punctual.findings_of(check)->untolerated(); };
  std::ranges::copy_if(doubted, std::inserter(confirmed_, confirmed_.end()), recurs);
  if (std::ranges::all_of(doubted, recurs)) return std::nullopt;
  // So that the digest does not depend on which trials came before, as in a shard.
  punctual.hash = trial_result.hash;
  return punctual;
}

void DeterminismCheck::consider(const TrialResult& trial_result, RunReport& report) {
  constexpr std::int64_t one_in = 40;
  if (considered_++ % one_in != 0 || !report.difference.empty()) return;
  if (!runner_) runner_.emplace(run_spec_);
  const std::optional<std::string> difference = difference_of_rerun(*runner_, trial_result);
  ++report.reruns;
  if (difference) note_difference(*difference, report);
}

}  // namespace lockstep::search
