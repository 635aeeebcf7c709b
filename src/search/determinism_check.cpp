#include "search/determinism_check.hpp"

#include <fmt/format.h>

#include "search/difference.hpp"

namespace lockstep {

std::optional<std::string> difference_of_rerun(Player& player, const Played& played) {
  const std::int64_t trial = played.header.trial;
  Scripted chooser(played.decisions);
  const Played again = player.play(trial, chooser);
  if (again.hash == played.hash) return std::nullopt;
  return fmt::format("in trial {}, {}", trial,
                     first_difference(played, "at first", again, "the second time")
                         .value_or("the same commands led to other results"));
}

void note_difference(const std::string& difference, RunReport& report) {
  report.difference = difference;
  report.notes.push_back("it does not repeat, so its digest and replays may vary: " + difference);
}

Played play_punctually(Player& player, const Played& played) {
  Decisions decisions = played.decisions;
  decisions.push_back({{}, std::string(topics::punctual.name), 1});
  Scripted chooser(decisions);
  return player.play(played.header.trial, chooser);
}

std::optional<Played> Examiner::replacement_for(const Played& played) {
  std::vector<std::string_view> doubted;
  for (const Findings& findings : played.findings) {
    const std::string_view check = findings.kind->name;
    if (findings.unexcused() && contains(assignment_.plan.policy.required, check) &&
        !confirmed_.contains(check))
      doubted.push_back(check);
  }
  if (doubted.empty()) return std::nullopt;
  if (!player_) player_.emplace(assignment_);
  Played punctual = play_punctually(*player_, played);
  const auto recurs = [&](std::string_view check) { return punctual.findings_of(check)->unexcused(); };
  std::ranges::copy_if(doubted, std::inserter(confirmed_, confirmed_.end()), recurs);
  if (std::ranges::all_of(doubted, recurs)) return std::nullopt;
  // So that the digest does not depend on which trials came before, as in a shard.
  punctual.hash = played.hash;
  return punctual;
}

void Examiner::consider(const Played& played, RunReport& report) {
  constexpr std::int64_t one_in = 40;
  if (considered_++ % one_in != 0 || !report.difference.empty()) return;
  if (!player_) player_.emplace(assignment_);
  const std::optional<std::string> difference = difference_of_rerun(*player_, played);
  ++report.reruns;
  if (difference) note_difference(*difference, report);
}

}  // namespace lockstep
