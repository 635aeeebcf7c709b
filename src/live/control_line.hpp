#pragma once

#include <functional>

#include "live/switchboard.hpp"
#include "redis/deployment.hpp"

namespace lockstep {

// A connection for the harness's own commands, which it may send without waiting for earlier replies.
class ControlLine final : private Line::Receiver {
 public:
  using OnReply = std::function<void(redis::Reply)>;

  ControlLine(Switchboard& switchboard, std::size_t loop, const redis::Deployment& deployment, int node);

  void ask(const redis::Command& command, OnReply on_reply);

 private:
  void on_frame(redis::Reply reply) override;
  void on_closed() override;

  const redis::Deployment& deployment_;
  int node_;
  std::unique_ptr<Wire> wire_;
  std::deque<OnReply> asked_;
};

}  // namespace lockstep
