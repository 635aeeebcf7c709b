#include "run/examiner.hpp"

#include <fmt/format.h>

#include "run/difference.hpp"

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

void Examiner::consider(const Played& played, RunReport& report) {
  constexpr std::int64_t one_in = 40;
  if (considered_++ % one_in != 0 || !report.difference.empty()) return;
  if (!player_) player_.emplace(assignment_);
  const std::optional<std::string> difference = difference_of_rerun(*player_, played);
  ++report.reruns;
  if (difference) note_difference(*difference, report);
}

}  // namespace lockstep
