#pragma once

#include <deque>
#include <vector>

#include "runtime/live/side_loop.hpp"

namespace lockstep::live {

// The event loops of a run: the run's own, and one more for each further job.
class EventLoops {
 public:
  explicit EventLoops(int jobs) {
    for (int job = 1; job < jobs; ++job) sides_.emplace_back(poller);
  }

  // How many loops serve clients' sockets. Beside others, the run's own is left to the recipes and checks.
  [[nodiscard]] std::size_t loops() const { return std::max<std::size_t>(sides_.size(), 1); }

  std::unique_ptr<SocketHandle> open_socket(std::size_t loop, const redis::Endpoint& endpoint,
                                            AsyncSocket::Receiver& receiver) {
    return sides_.empty() ? open_direct(endpoint, receiver)
                          : sides_[loop % sides_.size()].open_socket(endpoint, receiver);
  }

  // On the run's own loop. No handle may outlive the loops.
  std::unique_ptr<SocketHandle> open_direct(const redis::Endpoint& endpoint, AsyncSocket::Receiver& receiver);

  // Sends what is queued, waits until something arrives or the deadline comes, and calls the receivers.
  void exchange(Poller::Clock::time_point deadline) {
    for (SideLoop& side : sides_) side.submit();
    submit();
    poller.wait_until(deadline);
    for (SideLoop& side : sides_) side.deliver();
  }

  Poller poller;  // of the run's own loop

 private:
  class DirectSocket;

  // Writes what the direct sockets were given since the last time.
  void submit();

  std::vector<AsyncSocket*> unsent_;
  std::deque<SideLoop> sides_;
};

}  // namespace lockstep::live
