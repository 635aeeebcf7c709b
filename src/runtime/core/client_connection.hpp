#pragma once

#include <variant>

#include <boost/core/noncopyable.hpp>

#include "runtime/core/strand.hpp"

namespace lockstep::inline runtime {

struct Failure {
  Cause cause{};
  std::string message;
};

using Answer = std::variant<redis::Reply, Failure>;

// What a recipe takes for one connection, until it breaks. It never resends a command that may have run.
class ClientConnection : boost::noncopyable {
 public:
  virtual ~ClientConnection() = default;

  virtual Task<Answer> call(std::shared_ptr<Strand> strand, redis::Command command) = 0;
  // The next published message, or nil after `patience`.
  virtual Task<Answer> receive(std::shared_ptr<Strand> strand, Duration patience) = 0;
  // The client lets go. A request that has left it may still run.
  virtual void close() = 0;
  // The client knows that it is gone, so its next command needs a new one.
  [[nodiscard]] virtual bool closed() const = 0;
  // The server hung up while it was idle, which the client has yet to find out.
  [[nodiscard]] virtual bool stale() const = 0;
};

struct Destination {
  std::optional<int> node;          // absent: the primary, or in a cluster whichever has the key
  std::optional<Duration> timeout;  // absent: the scenario's
};

std::shared_ptr<ClientConnection> open_connection(TrialContext& context, const Destination& destination);

}  // namespace lockstep::inline runtime
