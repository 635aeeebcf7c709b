#include "redis/transport/stream.hpp"

#include <cstring>

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/errors.hpp"
#include "os/descriptor.hpp"

namespace lockstep::redis {
namespace {

struct Address {
  sockaddr_storage bytes{};
  socklen_t size = 0;
};

Address address_of(const Endpoint& endpoint) {
  Address address;
  if (!endpoint.socket_path.empty()) {
    sockaddr_un local{.sun_family = AF_UNIX};
    if (endpoint.socket_path.size() >= sizeof local.sun_path)
      throw EnvironmentError(fmt::format("the path {} is too long for a socket", endpoint.socket_path));
    endpoint.socket_path.copy(local.sun_path, endpoint.socket_path.size());
    address.size = sizeof local;
    std::memcpy(&address.bytes, &local, address.size);
    return address;
  }
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string& host = endpoint.address.empty() ? endpoint.host : endpoint.address;
  const int error = getaddrinfo(host.c_str(), std::to_string(endpoint.port).c_str(), &wanted, &found);
  if (error != 0)
    throw EnvironmentError(fmt::format("cannot find {}: {}", show(endpoint), gai_strerror(error)));
  address.size = found->ai_addrlen;
  std::memcpy(&address.bytes, found->ai_addr, address.size);
  freeaddrinfo(found);
  return address;
}

}  // namespace

Stream::Stream(const Endpoint& endpoint) {
  const Address address = address_of(endpoint);
  const int opened = socket(address.bytes.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (opened < 0) {
    error_ = errno;
    if (error_ != EAFNOSUPPORT) throw no_more_connections(error_);
    broken_ = true;
    return;
  }
  socket_ = Descriptor(opened);
  if (endpoint.tls) tls_.emplace(*endpoint.tls, descriptor(), endpoint.host);
  const int on = 1;
  if (address.bytes.ss_family != AF_UNIX) setsockopt(descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const auto* generic = reinterpret_cast<const sockaddr*>(&address.bytes);
  if (connect(descriptor(), generic, address.size) == 0 || errno == EINPROGRESS) return;
  if (errno == EAGAIN) {
    // A Unix socket's queue is full, and only a blocking call can wait for room in it.
    const timeval patience{.tv_sec = 5};
    setsockopt(descriptor(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    fcntl(descriptor(), F_SETFL, 0);
    const int result = uninterrupted([&] { return connect(descriptor(), generic, address.size); });
    fcntl(descriptor(), F_SETFL, O_NONBLOCK);
    if (result == 0) return;
  }
  if (errno == EADDRNOTAVAIL) {
    throw EnvironmentError(
        fmt::format("cannot open another connection to {}: this machine has no port left", show(endpoint)));
  }
  broken_ = true;
  error_ = errno;
}

std::optional<std::size_t> Stream::read(std::span<char> room) {
  if (broken_) return std::nullopt;
  if (tls_) return tls_->read(room);
  return moved(uninterrupted([&] { return recv(descriptor(), room.data(), room.size(), 0); }));
}

std::optional<std::size_t> Stream::write(std::string_view bytes) {
  if (broken_) return std::nullopt;
  if (tls_) return tls_->write(bytes);
  return moved(uninterrupted([&] { return send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL); }));
}

void Stream::finish_sending() {
  if (tls_) tls_->finish_sending();
  shutdown(descriptor(), SHUT_WR);
}

std::string Stream::failure() const {
  if (error_ != 0) return error_text(error_);
  return tls_ ? tls_->failure() : "";
}

std::optional<std::size_t> Stream::moved(ssize_t result) {
  if (result > 0) return result;
  if (result < 0 && errno == EAGAIN) return 0;
  if (result < 0 && error_ == 0) error_ = errno;
  return std::nullopt;
}

}  // namespace lockstep::redis
