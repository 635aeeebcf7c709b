#pragma once

#include "live/control_line.hpp"
#include "world/world.hpp"

namespace lockstep {

// Notices when the machine holds the harness or the server up: a PING that was answered through every event
// loop proves that all of them ran after it was sent.
class Pulse {
 public:
  Pulse(const World& world, Switchboard& switchboard, const redis::Deployment& deployment);

  void restart(Duration span);
  [[nodiscard]] Time due() const { return due_; }
  // Throws EnvironmentError if the server has long been silent.
  void beat();
  std::optional<Time> take_stall(Time now);

 private:
  void notice_stall(Time now);

  const World& world_;
  std::deque<ControlLine> lines_;
  Duration longest_hitch_{};
  Time due_{};
  Time vouched_until_{};
  std::optional<Time> stalled_since_;
  std::size_t unanswered_ = 0;
  int missed_beats_ = 0;
};

}  // namespace lockstep
