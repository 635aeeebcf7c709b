#include "live/wire.hpp"

namespace lockstep {
namespace {

class DirectWire final : public Wire {
 public:
  DirectWire(Poller& poller, const redis::Endpoint& endpoint, Line::Receiver& receiver)
      : line_(poller, endpoint, receiver) {}

  void send(const redis::Command& command) override {
    redis::encode(command, line_.queue());
    line_.flush();
  }

  void finish_sending() override {
    line_.finish_sending();
    line_.flush();
  }

 private:
  Line line_;
};

}  // namespace

std::unique_ptr<Wire> open_wire(Poller& poller, const redis::Endpoint& endpoint, Line::Receiver& receiver) {
  return std::make_unique<DirectWire>(poller, endpoint, receiver);
}

}  // namespace lockstep
