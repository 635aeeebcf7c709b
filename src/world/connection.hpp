#pragma once

#include <variant>

#include "world/strand.hpp"

namespace lockstep {

struct Failure {
  Cause cause{};
  std::string message;
};

using Answer = std::variant<redis::Reply, Failure>;

// A client's connection, for one life of its socket: commands pass the fault points, and time out.
// It never resends and never reconnects.
class Connection final : public Cable, public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(Stage& stage, int node = 0) : stage_(stage), node_(node) {}

  Task<Answer> call(std::shared_ptr<Strand> strand, redis::Command command);
  // The next published message, or nil after `patience`.
  Task<Answer> receive(std::shared_ptr<Strand> strand, Duration patience);

  // The client lets go. A request that has left it may still run.
  void close();
  void cut() override;
  // The client knows that it is gone, so its next command needs a new one.
  [[nodiscard]] bool closed() const { return closed_; }

 private:
  struct Flight;

  void reach(Site site, const std::shared_ptr<Flight>& flight);
  Answer outcome(Flight& flight);
  Task<> carry(std::shared_ptr<Connection> self, std::shared_ptr<Flight> flight);
  Task<> travel(std::shared_ptr<Flight> flight, Duration delay);
  bool must_travel(Flight& flight, Duration delay) const;
  void take_reply(Flight& flight, Time sent);
  Duration request_delay(const Flight& flight);
  Failure fail(Cause cause, std::string message);
  [[nodiscard]] bool gone() const { return cut_ || (link_ && link_->broken); }

  Stage& stage_;
  int node_;
  Signal changed_;
  std::unique_ptr<Link> link_;
  bool reserved_ = false;  // by a strand, for one command
  bool carrying_ = false;
  bool closed_ = false;
  bool cut_ = false;
};

}  // namespace lockstep
