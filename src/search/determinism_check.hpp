#pragma once

#include <set>

#include "verdict/result.hpp"
#include "search/trial_runner.hpp"

namespace lockstep {

// Plays the trial again, and says how that went otherwise, if it did.
std::optional<std::string> difference_of_rerun(Player& player, const Played& played);
void note_difference(const std::string& difference, RunReport& report);

// An adapter's idle timers fire late, which saves most of a trial's time, but slows code that counts short
// sleeps. This is the same trial with those timers on time.
Played play_punctually(Player& player, const Played& played);

// Proves that trials repeat, by playing a few in every hundred again. It has a server of its own, because
// the order of SCAN or SMEMBERS differs only from one server process to the next.
class Examiner {
 public:
  explicit Examiner(const Assignment& assignment) : assignment_(assignment) {}

  void consider(const Played& played, RunReport& report);
  // For an adapter's trial with a violation that may come of late timers: the same trial with none.
  std::optional<Played> replacement_for(const Played& played);

 private:
  const Assignment& assignment_;
  std::optional<Player> player_;
  std::int64_t considered_ = 0;
  std::set<std::string_view> confirmed_;  // checks
};

}  // namespace lockstep
