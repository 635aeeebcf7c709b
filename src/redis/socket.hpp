#pragma once

#include <optional>
#include <string>

#include "base/errors.hpp"
#include "base/time.hpp"
#include "redis/descriptor.hpp"
#include "redis/resp.hpp"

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

// A blocking connection to a Unix socket. Every member may throw Disconnected.
class Socket {
 public:
  explicit Socket(const std::string& path, Duration patience = std::chrono::seconds(10));
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  void send(const Command& command);
  // In one write.
  void send_all(const std::vector<Command>& commands);
  // Waits for the next reply. Throws Unresponsive.
  Reply read();
  // The next reply, if it has begun to arrive.
  std::optional<Reply> poll();
  Reply call(const Command& command);

  // The process that listens at the other end.
  [[nodiscard]] int peer_pid() const;

 private:
  void flush();
  // Feeds the parser with one read, and says whether anything came.
  bool receive(int flags);

  Descriptor descriptor_;
  Duration patience_;
  Parser parser_;
  std::string outgoing_;
};

}  // namespace lockstep::redis
