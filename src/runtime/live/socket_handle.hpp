#pragma once

#include <memory>

#include <boost/core/noncopyable.hpp>

#include "runtime/live/async_socket.hpp"

namespace lockstep::live {

// A connection as the run's own thread sees it, whichever event loop serves its socket. Destroying it closes
// it; its receiver, which is called on the run's thread, hears nothing after that.
class SocketHandle : boost::noncopyable {
 public:
  virtual ~SocketHandle() = default;

  virtual void send(const redis::Command& command) = 0;
  // The server closes its side once it has read all that was sent.
  virtual void finish_sending() = 0;
  // Leaves what the server sends unread meanwhile, if the run's own loop serves it.
  virtual void pause(bool /*paused*/) {}
};

}  // namespace lockstep::live
