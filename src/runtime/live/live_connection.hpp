#pragma once

#include "runtime/core/server_connection.hpp"
#include "runtime/live/event_loops.hpp"
#include "runtime/live/live_fleet.hpp"

namespace lockstep::live {

// A connection over a real socket, which keeps to what the deployment allows.
class LiveConnection final : public ServerConnection, private AsyncSocket::Receiver {
 public:
  LiveConnection(EventLoops& loops, std::size_t loop, LiveFleet& fleet, int node, User user, Signal& changed);

  [[nodiscard]] bool accepts() const override { return !was_reset_ || !awaits_reply(); }
  void hang_up() override;

 private:
  void open();
  std::optional<redis::Reply> intercept(const redis::Command& command) override;
  void transmit(const redis::Command& command) override;
  void note_backlog(std::size_t bytes) override;
  void raise_denial_in(redis::Reply& results) const;

  void on_frame(redis::Frame frame) override;
  void on_refused(const redis::Reply& error) override;
  void on_closed() override;

  EventLoops& loops_;
  std::size_t loop_;
  LiveFleet& fleet_;
  int node_;
  User user_;
  std::unique_ptr<SocketHandle> handle_;
  bool was_reset_ = false;
  bool hung_up_ = false;
};

}  // namespace lockstep::live
