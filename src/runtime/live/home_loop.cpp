#include "runtime/live/home_loop.hpp"

namespace lockstep {
namespace {

// Writes go in short bursts: the server is woken once for each, and the recipes' code stays in the cache
// between them. Longer bursts would leave the server idle.
constexpr std::size_t longest_burst = 16;

}  // namespace

class HomeLoop::DirectWire final : public Wire {
 public:
  DirectWire(HomeLoop& loop, const redis::Endpoint& endpoint, Line::Receiver& receiver)
      : loop_(loop), line_(loop.poller, endpoint, receiver) {}
  DirectWire(const DirectWire&) = delete;
  DirectWire& operator=(const DirectWire&) = delete;
  ~DirectWire() override {
    if (std::erase(loop_.unsent_, &line_) > 0) line_.flush();
  }

  void send(const redis::Command& command) override {
    redis::encode(command, line_.queue());
    loop_.unsent_.push_back(&line_);
    if (loop_.unsent_.size() >= longest_burst) loop_.submit();
  }

  void finish_sending() override {
    line_.finish_sending();
    line_.flush();
  }

  void pause(bool paused) override { line_.pause(paused); }

 private:
  HomeLoop& loop_;
  Line line_;
};

std::unique_ptr<Wire> HomeLoop::open_wire(const redis::Endpoint& endpoint, Line::Receiver& receiver) {
  return std::make_unique<DirectWire>(*this, endpoint, receiver);
}

void HomeLoop::submit() {
  for (Line* line : unsent_) line->flush();
  unsent_.clear();
}

}  // namespace lockstep
