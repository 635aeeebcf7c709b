#pragma once

#include "runtime/live/socket_handle.hpp"

namespace lockstep {

// The event loop of the run's own thread.
class HomeLoop {
 public:
  // The wire must not outlive the loop.
  std::unique_ptr<Wire> open_wire(const redis::Endpoint& endpoint, Line::Receiver& receiver);
  // Writes what its wires were given since the last time.
  void submit();

  Poller poller;

 private:
  class DirectWire;

  std::vector<Line*> unsent_;
};

}  // namespace lockstep
