#pragma once

#include <deque>
#include <optional>

#include "redis/resp.hpp"
#include "world/agenda.hpp"

namespace lockstep {

// A socket to the server that carries one command at a time. Destroying it closes it.
class Link {
 public:
  explicit Link(Signal& changed) : changed_(changed) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  // The command must last until its reply has come, or the link is gone.
  void send(const redis::Command& command);
  // Closes the socket. The link turns `broken` once the server can run nothing more from it.
  virtual void hang_up() = 0;

  std::optional<redis::Reply> reply;
  std::deque<redis::Reply> messages;  // published to its subscriptions
  bool broken = false;

 protected:
  virtual void transmit(const redis::Command& command) = 0;
  void accept(redis::Reply frame);
  void mark_broken();

  [[nodiscard]] bool awaits_reply() const { return awaits_reply_; }
  [[nodiscard]] bool subscribed() const { return subscribed_; }
  [[nodiscard]] bool in_transaction() const { return in_transaction_; }
  // The server remembers nothing about this connection that a later command could notice.
  [[nodiscard]] bool pristine() const {
    return !(broken || awaits_reply_ || subscribed_ || in_transaction_ || watching_ || configured_);
  }
  // A change of subscriptions has any number of replies, so a PING must follow it to mark their end.
  [[nodiscard]] bool needs_marker() const { return awaits_marker_; }

 private:
  void note_state(const std::string& name);

  Signal& changed_;
  std::optional<redis::Reply> confirmation_;
  bool awaits_reply_ = false;
  bool awaits_marker_ = false;
  bool subscribed_ = false;
  bool in_transaction_ = false;
  bool watching_ = false;
  bool configured_ = false;
};

}  // namespace lockstep
