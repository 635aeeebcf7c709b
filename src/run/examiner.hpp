#pragma once

#include "report/result.hpp"
#include "run/player.hpp"

namespace lockstep {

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
