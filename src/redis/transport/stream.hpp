#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "os/descriptor.hpp"
#include "redis/transport/endpoint.hpp"
#include "redis/transport/tls.hpp"

namespace lockstep::redis {

// Bytes to and from a server, without ever blocking. While it connects, reads and writes move nothing; try
// both again whenever the descriptor reports any change.
class Stream {
 public:
  // A server that is not there shows as a broken stream. Throws EnvironmentError if the fault is this
  // machine's, such as its limit on open files.
  explicit Stream(const Endpoint& endpoint);

  [[nodiscard]] int descriptor() const { return socket_.number(); }

  // Each returns how many bytes it moved, or nothing once the stream is closed or broken.
  std::optional<std::size_t> read(std::span<char> room);
  std::optional<std::size_t> write(std::string_view bytes);
  // Whether a read that did not fill its room shows that no more has arrived.
  [[nodiscard]] bool short_read_drains() const { return !tls_; }
  // The server closes its side once it has read all that was sent.
  void finish_sending();

  // After a read or write that moved nothing: whether it waits for room to send, and not for bytes to come.
  [[nodiscard]] bool waits_to_send(bool wrote) const { return tls_ ? tls_->waits_to_send() : wrote; }
  // Why it broke, in words. Empty if the server only closed it.
  [[nodiscard]] std::string failure() const;

 private:
  std::optional<std::size_t> moved(ssize_t result);

  Descriptor socket_;
  std::optional<TlsSession> tls_;
  bool broken_ = false;
  int error_ = 0;
};

}  // namespace lockstep::redis
