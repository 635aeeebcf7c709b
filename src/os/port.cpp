#include "os/port.hpp"

#include <cstdint>
#include <tuple>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/errors.hpp"
#include "os/loopback.hpp"

namespace lockstep::inline os {
namespace {

constexpr int bus_offset = 10'000;
constexpr int highest_port = 65'535;
constexpr int most_attempts = 200;

sockaddr_in on_loopback(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<std::uint16_t>(port)),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

// No descriptor if the port is taken. Port 0 is any free one, whose number is then filled in.
Descriptor reserve(int& port) {
  Descriptor holder(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!holder) throw EnvironmentError("cannot open a socket: " + error_text() + "; see `ulimit -n`");
  sockaddr_in address = on_loopback(port);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(holder.number(), generic, size) != 0 || getsockname(holder.number(), generic, &size) != 0)
    return Descriptor();
  // Only now, so that our bind shared the port with nobody, but the server's may share it with us.
  const int on = 1;
  setsockopt(holder.number(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  port = ntohs(address.sin_port);
  return holder;
}

}  // namespace

Port::Port(bool with_bus) {
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    number_ = 0;
    own_ = reserve(number_);
    if (own_ && !with_bus) return;
    int bus = number_ + bus_offset;
    if (!own_ || bus > highest_port) continue;
    bus_ = reserve(bus);
    if (bus_) return;
  }
  throw EnvironmentError("cannot find a free TCP port on 127.0.0.1; is the loopback interface up?");
}

Descriptor listen_on_loopback(int& port) {
  Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_in address = on_loopback(0);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  // Accepted connections inherit it.
  const int on = 1;
  if (!listener || setsockopt(listener.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      bind(listener.number(), generic, size) != 0 || listen(listener.number(), SOMAXCONN) != 0 ||
      getsockname(listener.number(), generic, &size) != 0)
    return Descriptor();
  port = ntohs(address.sin_port);
  return listener;
}

Descriptor connect_to_loopback(int port) {
  Descriptor client(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!client) throw no_more_connections(errno);
  const int on = 1;
  setsockopt(client.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const sockaddr_in address = on_loopback(port);
  std::ignore = ::connect(client.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  return client;
}

bool is_port_taken(int port) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!probe) throw no_more_connections(errno);
  // Or the closed connections of the last run would count.
  const int on = 1;
  setsockopt(probe.number(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  const sockaddr_in address = on_loopback(port);
  return bind(probe.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0;
}

}  // namespace lockstep::inline os
