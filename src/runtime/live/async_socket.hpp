#pragma once

#include <boost/core/noncopyable.hpp>

#include "redis/protocol/frames.hpp"
#include "redis/transport/stream.hpp"
#include "runtime/live/poller.hpp"

namespace lockstep::live {

// A socket that speaks RESP, on the thread of its poller.
class AsyncSocket final : private Poller::Listener, boost::noncopyable {
 public:
  class Receiver {
   public:
    virtual void on_frame(redis::Frame frame) = 0;
    // The server refused the login. Unless this throws, the socket closes.
    virtual void on_refused(const redis::Reply& error) { throw redis::refused_connection(error); }
    // Once, and last.
    virtual void on_closed() = 0;

   protected:
    ~Receiver() = default;
  };

  AsyncSocket(Poller& poller, const redis::Endpoint& endpoint, Receiver& receiver);
  ~AsyncSocket();

  // Each only queues; `flush` writes. What `finish_sending` follows is still sent.
  std::string& queue() { return queued_; }
  void finish_sending() { finishing_ = true; }
  void flush();
  // While it is paused, what the server sends is left unread.
  void pause(bool paused);

 private:
  void on_ready(bool hung_up) override;
  void take(redis::Frame frame);
  void close();
  void write(std::string& bytes);

  Poller& poller_;
  Receiver& receiver_;
  redis::Stream stream_;
  redis::Framer framer_{redis::Framer::Speaker::server};
  std::string greeting_;
  std::size_t unanswered_greetings_ = 0;
  std::string queued_;
  bool finishing_ = false;
  bool paused_ = false;
  bool closed_ = false;
};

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
