#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <thread>

#include <boost/core/noncopyable.hpp>

#include "runtime/live/async_socket.hpp"

namespace lockstep::live {

// A further event loop, on a thread of its own, that reads, writes and parses for some of the connections.
// Recipes and the history stay on the run's thread, which keeps all events in one order.
class SideLoop : boost::noncopyable {
 public:
  // `home` is woken when there is something to deliver.
  explicit SideLoop(const Poller& home);
  ~SideLoop();

  // The handle must not outlive the loop.
  std::unique_ptr<SocketHandle> open_socket(const redis::Endpoint& endpoint, AsyncSocket::Receiver& receiver);
  // Hands over what its handles were given since the last time.
  void submit();
  // Calls the receivers. Throws what the loop's thread threw.
  void deliver();

 private:
  struct SharedSocket;
  class RelayedSocket;

  struct Order {
    enum class Kind : std::uint8_t { open, send, finish, close };
    std::shared_ptr<SharedSocket> shared;
    Kind kind{};
    std::string bytes;
  };

  struct Arrival {
    std::shared_ptr<SharedSocket> shared;
    std::optional<redis::Frame> frame;  // absent: it closed
  };

  void serve();
  void carry_out(const Order& order);

  const Poller& home_;
  Poller poller_;
  std::vector<Order> unsubmitted_;   // the run's thread's
  std::vector<Arrival> unreported_;  // the loop's thread's

  std::mutex mutex_;
  std::vector<Order> orders_;
  std::vector<Arrival> arrivals_;
  std::exception_ptr error_;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace lockstep::live
