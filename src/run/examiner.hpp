#pragma once

#include "report/result.hpp"
#include "run/player.hpp"

namespace lockstep {

// Plays the trial again, and says how that went otherwise, if it did.
std::optional<std::string> difference_of_rerun(Player& player, const Played& played);
void note_difference(const std::string& difference, RunReport& report);

// Proves that trials repeat, by playing a few in every hundred again. It has a server of its own, because
// the order of SCAN or SMEMBERS differs only from one server process to the next.
class Examiner {
 public:
  explicit Examiner(const Assignment& assignment) : assignment_(assignment) {}

  void consider(const Played& played, RunReport& report);

 private:
  const Assignment& assignment_;
  std::optional<Player> player_;
  std::int64_t considered_ = 0;
};

}  // namespace lockstep
