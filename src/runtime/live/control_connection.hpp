#pragma once

#include <functional>

#include "runtime/live/event_loops.hpp"
#include "runtime/live/live_fleet.hpp"

namespace lockstep::live {

// A connection for the harness's own commands, which it may send without waiting for earlier replies.
// If a fault breaks it, those get `lost_reply`, and the next command opens another.
class ControlConnection final : private AsyncSocket::Receiver {
 public:
  using OnReply = std::function<void(redis::Reply)>;

  ControlConnection(EventLoops& loops, std::size_t loop, LiveFleet& fleet, int node);

  void ask(const redis::Command& command, OnReply on_reply);

 private:
  struct Question {
    OnReply on_reply;
    std::int64_t silences = 0;
  };

  void open();
  void on_frame(redis::Frame frame) override;
  void on_closed() override;
  // Whether a fault has silenced the node since it had seen that many silences.
  [[nodiscard]] bool tolerated(std::int64_t silences) const;

  EventLoops& loops_;
  std::size_t loop_;
  LiveFleet& fleet_;
  int node_;
  std::unique_ptr<SocketHandle> handle_;
  std::int64_t silences_at_opening_ = 0;
  bool closed_ = false;
  std::deque<Question> asked_;
};

}  // namespace lockstep::live
