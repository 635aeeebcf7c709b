#pragma once

#include <optional>
#include <span>
#include <string>

#include <boost/core/noncopyable.hpp>

#include "base/errors.hpp"
#include "base/time.hpp"
#include "os/descriptor.hpp"
#include "redis/protocol/frames.hpp"
#include "redis/transport/endpoint.hpp"

namespace lockstep::redis {

// The server closed the connection, or refused it.
class Disconnected : public EnvironmentError {
 public:
  using EnvironmentError::EnvironmentError;
};

// The server sent nothing for the socket's patience.
class Unresponsive : public EnvironmentError {
 public:
  using EnvironmentError::EnvironmentError;
};

class Stream;

// A blocking connection. Every member may throw Disconnected, and Interrupted if the server keeps it waiting.
class Socket : boost::noncopyable {
 public:
  explicit Socket(const std::string& path, Duration patience = std::chrono::seconds(10));
  // Logs in, and throws EnvironmentError if the server refuses that.
  explicit Socket(const Endpoint& endpoint, Duration patience = std::chrono::seconds(10));
  ~Socket();

  void send(const Command& command);
  // In one write.
  void send_all(const std::vector<Command>& commands);
  // Waits for the next reply. Throws Unresponsive.
  Reply read() { return reply_in(next_frame()); }
  Frame read_frame() { return Frame(next_frame()); }
  // The next frame, if it has begun to arrive.
  std::optional<Frame> poll();
  Reply call(const Command& command);

  // The process that listens at the other end of a path.
  [[nodiscard]] int peer_pid() const;
  // Of a path. It does not turn readable for replies that were taken in along with an earlier one.
  [[nodiscard]] int descriptor() const { return descriptor_.number(); }

 private:
  std::string_view next_frame();
  void flush();
  // Feeds the framer with one read, and says whether anything came.
  bool receive(int flags);
  void flush_stream();
  std::size_t read_stream(std::span<char> room, bool may_wait);
  void await_stream(bool wrote) const;

  // A path has a descriptor that blocks, which spares `sim` a system call for each reply.
  Descriptor descriptor_;
  std::unique_ptr<Stream> stream_;
  Duration patience_;
  Framer framer_{Framer::Speaker::server};
  std::string outgoing_;
};

}  // namespace lockstep::redis
