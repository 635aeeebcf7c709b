#include "search/confirmation.hpp"

#include "base/hash.hpp"

namespace lockstep::search {
namespace {

bool fails(const Plan& plan, const TrialResult& result) {
  return std::ranges::any_of(result.findings, [&](const Findings& findings) {
    return findings.untolerated() && plan.requires_check(findings.kind->name);
  });
}

TrialResult in_place_of(const TrialResult& original, TrialResult rerun) {
  rerun.replaced_hash = original.replaced_hash.value_or(original.hash);
  return rerun;
}

}  // namespace

// A fault stays with its command's number, so at full speed it comes earlier in a long wait.
TrialResult run_punctually(TrialRunner& runner, const TrialResult& result, bool full_speed) {
  Decisions decisions = result.decisions;
  decisions.push_back({{}, std::string(topics::punctual.name), 1});
  if (full_speed) decisions.push_back({{}, std::string(topics::full_speed.name), 1});
  Scripted chooser(decisions);
  return runner.run(result.header.trial, chooser);
}

TrialResult sample_full_speed(TrialRunner& runner, TrialResult result) {
  // On average this adds at most half to the commands of a run. A trial's events are all in memory.
  constexpr double highest_share = 0.1;
  constexpr double added_commands = 0.5;
  constexpr std::int64_t most_skipped = 200'000;
  if (result.skipped_steps == 0 || result.skipped_steps > most_skipped || fails(runner.plan(), result))
    return result;
  const auto commands = static_cast<double>(result.tally.commands);
  const double share = added_commands * commands / (commands + static_cast<double>(result.skipped_steps));
  const std::uint64_t seed = mix(runner.plan().seed, static_cast<std::uint64_t>(result.header.trial));
  if (unit_fraction(seed) >= std::min(share, highest_share)) return result;
  TrialResult faster = run_punctually(runner, result, true);
  return fails(runner.plan(), faster) ? in_place_of(result, std::move(faster)) : std::move(result);
}

std::optional<TrialResult> Confirmation::replacement_for(const TrialResult& result) {
  if (result.replaced_hash) return std::nullopt;
  std::optional<TrialResult> punctual = spec_.plan.adapter ? refutation_of(result, false) : std::nullopt;
  const TrialResult& trial = punctual ? *punctual : result;
  std::optional<TrialResult> faster = trial.skipped_steps > 0 ? refutation_of(trial, true) : std::nullopt;
  return faster ? std::move(faster) : std::move(punctual);
}

std::optional<TrialResult> Confirmation::refutation_of(const TrialResult& result, bool full_speed) {
  std::set<std::string_view>& confirmed = full_speed ? confirmed_at_full_speed_ : confirmed_;
  std::vector<std::string_view> doubted;
  for (const Findings& findings : result.findings) {
    const std::string_view check = findings.kind->name;
    if (!findings.untolerated() || !spec_.plan.requires_check(check)) continue;
    // A slowed poll is only a delay, which excuses nothing else, so such a trial must stay.
    if (full_speed && !findings.only_waiting) return std::nullopt;
    if (!confirmed.contains(check)) doubted.push_back(check);
  }
  if (doubted.empty()) return std::nullopt;
  if (!runner_) runner_.emplace(spec_);
  TrialResult again = run_punctually(*runner_, result, full_speed);
  const auto recurs = [&](std::string_view check) { return again.findings_of(check)->untolerated(); };
  std::ranges::copy_if(doubted, std::inserter(confirmed, confirmed.end()), recurs);
  if (std::ranges::all_of(doubted, recurs)) return std::nullopt;

  // Late timers are to blame only if the violation comes back with them. Otherwise the code does not repeat.
  std::erase_if(doubted, [&](std::string_view check) {
    return recurs(check) || result.findings_of(check)->only_waiting;
  });
  if (!doubted.empty()) {
    Scripted as_before(result.decisions);
    const TrialResult unchanged = runner_->run(result.header.trial, as_before);
    const auto comes_back = [&](std::string_view check) {
      return unchanged.findings_of(check)->untolerated();
    };
    if (!std::ranges::all_of(doubted, comes_back)) return std::nullopt;
  }
  return in_place_of(result, std::move(again));
}

}  // namespace lockstep::search
