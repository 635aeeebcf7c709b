#include "runtime/live/event_loops.hpp"

namespace lockstep::live {
namespace {

// Writes go in short bursts: the server is woken once for each, and the recipes' code stays in the cache
// between them. Longer bursts would leave the server idle.
constexpr std::size_t longest_burst = 16;

}  // namespace

class EventLoops::DirectSocket final : public SocketHandle {
 public:
  DirectSocket(EventLoops& loop, const redis::Endpoint& endpoint, AsyncSocket::Receiver& receiver)
      : loop_(loop), socket_(loop.poller, endpoint, receiver) {}
  ~DirectSocket() override {
    if (std::erase(loop_.unsent_, &socket_) > 0) socket_.flush();
  }

  void send(const redis::Command& command) override {
    redis::encode(command, socket_.queue());
    loop_.unsent_.push_back(&socket_);
    if (loop_.unsent_.size() >= longest_burst) loop_.submit();
  }

  void finish_sending() override {
    socket_.finish_sending();
    socket_.flush();
  }

  void pause(bool paused) override { socket_.pause(paused); }

 private:
  EventLoops& loop_;
  AsyncSocket socket_;
};

std::unique_ptr<SocketHandle> EventLoops::open_direct(const redis::Endpoint& endpoint,
                                                      AsyncSocket::Receiver& receiver) {
  return std::make_unique<DirectSocket>(*this, endpoint, receiver);
}

void EventLoops::submit() {
  for (AsyncSocket* socket : unsent_) socket->flush();
  unsent_.clear();
}

}  // namespace lockstep::live
