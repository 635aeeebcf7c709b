#include "run/examiner.hpp"

#include <fmt/format.h>

#include "run/difference.hpp"

namespace lockstep {

void Examiner::consider(const Played& played, RunReport& report) {
  constexpr std::int64_t one_in = 40;
  const std::int64_t trial = played.header.trial;
  if (considered_++ % one_in != 0 || !report.difference.empty()) return;
  if (!player_) player_.emplace(assignment_);
  Scripted chooser(played.decisions);
  const Played again = player_->play(trial, chooser);
  ++report.reruns;
  if (again.hash == played.hash) return;
  report.difference = fmt::format("in trial {}, {}", trial,
                                  first_difference(played, "at first", again, "the second time")
                                      .value_or("the same commands led to other results"));
  report.notes.push_back("it does not repeat, so its digest and replays may vary: " + report.difference);
}

}  // namespace lockstep
