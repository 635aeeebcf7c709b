#pragma once

#include "runtime/live/socket_handle.hpp"

namespace lockstep::live {

// The event loop of the run's own thread.
class HomeLoop {
 public:
  // The wire must not outlive the loop.
  std::unique_ptr<SocketHandle> open_socket(const redis::Endpoint& endpoint, AsyncSocket::Receiver& receiver);
  // Writes what its wires were given since the last time.
  void submit();

  Poller poller;

 private:
  class DirectSocket;

  std::vector<AsyncSocket*> unsent_;
};

}  // namespace lockstep::live
