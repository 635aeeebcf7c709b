#include "runtime/proxy/proxy.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "redis/managed/deployment.hpp"
#include "runtime/core/fleet.hpp"
#include "runtime/proxy/relay.hpp"

namespace lockstep::proxy {
namespace {

constexpr std::string_view other_account =
    "-DENIED this proxy serves only the account that runs lockstep\r\n";

[[noreturn]] void refuse_socket(std::string_view act) {
  throw EnvironmentError(fmt::format(
      "the proxy cannot {}: {}; use fewer clients, raise clients_per_process, or raise `ulimit -n`", act,
      error_text()));
}

}  // namespace

Proxy::Proxy(BackgroundTasks& background, Tap& tap) : background_(background), tap_(tap) {
  const redis::Deployment& deployment = *background.world.deployment();
  for (const redis::Endpoint& node : deployment.nodes()) listen(node, false);
  for (const redis::Endpoint& sentinel : deployment.sentinels()) listen(sentinel, true);
  // As a name in the DNS would, since nothing else tells a library of a failover.
  if (deployment.topology() == redis::Topology::replica) {
    listen({}, false);
    to_primary_ = &listeners_.back();
  }
  for (Listener& listener : listeners_) background_.spawn(take_connections(&listener));
}

void Proxy::listen(const redis::Endpoint& endpoint, bool to_sentinel) {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  // Accepted connections inherit it.
  const int on = 1;
  if (!socket || setsockopt(socket.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      bind(socket.number(), generic, size) != 0 || ::listen(socket.number(), SOMAXCONN) != 0 ||
      getsockname(socket.number(), generic, &size) != 0) {
    refuse_socket("listen on 127.0.0.1");
  }
  const int node = static_cast<int>(listeners_.size());
  Listener& listener = listeners_.emplace_back();
  listener.route = {node, to_sentinel};
  listener.socket = std::move(socket);
  listener.port = ntohs(address.sin_port);
  listener.watch = background_.world.watch(listener.socket.number(), listener.ready);
  addresses_.add(endpoint, listener.port);
}

Task<> Proxy::take_connections(Listener* listener) {
  const Actor::KeepAlive kept = tap_.keep_alive();
  while (listener->socket) {
    Descriptor client(accept4(listener->socket.number(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!client && errno == EAGAIN) {
      co_await background_.wait(listener->ready);
      continue;
    }
    if (!client && errno == ECONNABORTED) continue;
    if (!client) refuse_socket("take another connection");
    if (!is_own_peer(client.number())) {
      send(client.number(), other_account.data(), other_account.size(), MSG_NOSIGNAL);
      continue;
    }
    const auto primary = static_cast<std::size_t>(background_.world.fleet().primary);
    const Route& route = listener == to_primary_ ? listeners_.at(primary).route : listener->route;
    const auto relay = std::make_shared<Relay>(background_, tap_, std::move(client), route, addresses_);
    relays_.add(accepted_++, relay, tap_);
    relay->start();
  }
}

std::vector<std::string> Proxy::urls(bool of_sentinels) const {
  std::vector<std::string> urls;
  for (const Listener& listener : listeners_) {
    if (listener.route.to_sentinel == of_sentinels)
      urls.push_back(fmt::format("redis://127.0.0.1:{}", listener.port));
  }
  if (to_primary_ != nullptr && !of_sentinels) {
    urls.front() = urls.back();
    urls.pop_back();
  }
  return urls;
}

void Proxy::close() {
  for (Listener& listener : listeners_) {
    listener.watch.reset();
    listener.socket = Descriptor();
    listener.ready.notify();
  }
  relays_.cut();
}

}  // namespace lockstep::proxy
