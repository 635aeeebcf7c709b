#pragma once

#include <deque>
#include <optional>

#include <boost/core/noncopyable.hpp>

#include "redis/protocol/frames.hpp"
#include "redis/protocol/pairing.hpp"
#include "runtime/core/scheduler.hpp"

namespace lockstep::inline runtime {

// A pipelined connection to a server for the code under test, be that a recipe or a library behind the proxy.
// It tells replies from messages, and answers in the server's place what must not be sent. Destroying it
// closes it.
class ServerConnection : boost::noncopyable {
 public:
  // A library asks for much that it can do without, and copes by itself with a node that has gone.
  enum class User : std::uint8_t { recipe, library };

  struct Arrival {
    redis::Frame frame;
    redis::Pairing::Part part;  // `last` ends the oldest command that was sent
  };

  explicit ServerConnection(Signal& changed) : changed_(changed) {}
  virtual ~ServerConnection() = default;

  // False while the next command must wait for an earlier one's reply.
  [[nodiscard]] virtual bool accepts() const = 0;
  // The command must last until its reply has come, or the connection is gone. With `own_reply`, which is a
  // status or an error, the server gets a stand-in.
  void send(const redis::Command& command, std::optional<redis::Reply> own_reply = std::nullopt);
  // What came next, if anything did.
  std::optional<Arrival> take();
  // Closes the socket. It becomes `broken` once the server can run nothing more from it.
  virtual void hang_up() = 0;

  // It awaits a reply or a message.
  [[nodiscard]] bool listening() const { return awaits_reply() || pairing_.subscribed(); }

  bool broken = false;  // what came before can still be taken

 protected:
  // The reply to give in the server's place, if the command must not be sent.
  virtual std::optional<redis::Reply> intercept(const redis::Command& /*command*/) { return std::nullopt; }
  virtual void transmit(const redis::Command& command) = 0;
  // Is told how many bytes have come and not been taken, whenever that changes.
  virtual void note_backlog(std::size_t /*bytes*/) {}
  void accept(redis::Frame frame);
  void mark_broken();

  [[nodiscard]] bool awaits_reply() const { return !unanswered_.empty(); }
  // The oldest that awaits its reply, or null.
  [[nodiscard]] const redis::Command* oldest() const {
    return awaits_reply() ? unanswered_.front().command : nullptr;
  }

 private:
  struct Sent {
    const redis::Command* command;
    std::optional<redis::Reply> own_reply;
  };

  Signal& changed_;
  redis::Pairing pairing_;
  std::deque<Sent> unanswered_;
  std::deque<Arrival> arrivals_;
  std::size_t backlog_ = 0;
};

}  // namespace lockstep::inline runtime
