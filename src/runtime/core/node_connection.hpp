#pragma once

#include "runtime/core/client_connection.hpp"

namespace lockstep::inline runtime {

// A client's connection, for one life of its socket: commands pass the fault points, and time out.
// It never resends and never reconnects.
class NodeConnection final : public ClientConnection,
                             public Connection,
                             public std::enable_shared_from_this<NodeConnection> {
 public:
  NodeConnection(TrialContext& context, int node, Duration timeout);

  Task<Answer> call(std::shared_ptr<Strand> strand, redis::Command command) override;
  Task<Answer> receive(std::shared_ptr<Strand> strand, Duration patience) override;
  void close() override;
  void cut() override;
  [[nodiscard]] bool closed() const override { return closed_; }
  [[nodiscard]] bool stale() const override {
    return !reserved_ && !cut_ && connection_ && connection_->broken;
  }

 private:
  struct Flight;

  void reach(Site site, const std::shared_ptr<Flight>& flight);
  Answer outcome(Flight& flight);
  Task<> carry(std::shared_ptr<NodeConnection> self, std::shared_ptr<Flight> flight);
  Task<> travel(std::shared_ptr<Flight> flight, Duration delay);
  bool must_travel(Flight& flight, Duration delay) const;
  void note_slow_connect(Time sent);
  void take_arrivals();
  void take_reply(Flight& flight, Time sent);
  Failure fail(Cause cause, std::string message);
  [[nodiscard]] bool gone() const { return cut_ || (connection_ && connection_->broken); }

  TrialContext& context_;
  int node_;
  int recorded_node_;
  Duration timeout_;
  Signal changed_;
  std::unique_ptr<ServerConnection> connection_;
  std::deque<redis::Reply> messages_;  // published to its subscriptions
  std::optional<redis::Reply> reply_;
  bool reserved_ = false;  // by a strand, for one command
  bool carrying_ = false;
  bool closed_ = false;
  bool cut_ = false;
};

}  // namespace lockstep::inline runtime
