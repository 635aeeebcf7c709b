#pragma once

#include "runtime/live/control_connection.hpp"

namespace lockstep::live {

// Notices when the machine holds the harness or a server up: a round of PINGs that went through every event
// loop and to every essential node proves that all of them ran after it was sent. A node that a fault has
// silenced is not asked.
class Heartbeat {
 public:
  Heartbeat(EventLoops& loops, LiveFleet& fleet);

  void restart(Duration time_scale);
  [[nodiscard]] Time due() const { return due_; }
  // Throws EnvironmentError if a server has long been silent.
  void beat();
  std::vector<StallSpan> take_stalls(Time now);

 private:
  struct Probe {
    Probe(EventLoops& loops, std::size_t loop, LiveFleet& fleet, int its_node)
        : socket(loops, loop, fleet, its_node), node(its_node) {}

    ControlConnection socket;
    int node;
    bool awaited = false;
    int answers = 0;
    Duration fastest = never;  // of its round trips, which is the distance and no stall
  };

  void stop_awaiting(Probe& probe);
  void vouch();
  void notice_stall(Time now);

  LiveFleet& fleet_;
  std::deque<Probe> probes_;
  Duration longest_delay_{};
  Duration round_trip_{};  // to the most distant node
  Time due_{};
  Time sent_{};  // the latest round of pings
  Time vouched_until_{};
  std::vector<StallSpan> stalls_;  // not yet told
  std::size_t unanswered_ = 0;
  int missed_beats_ = 0;
};

}  // namespace lockstep::live
