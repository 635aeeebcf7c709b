#include "runtime/proxy/listener.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include "os/loopback.hpp"
#include "runtime/proxy/relay.hpp"

namespace lockstep::proxy {
namespace {

[[noreturn]] void refuse_socket(std::string_view act) {
  throw EnvironmentError(fmt::format(
      "the proxy cannot {}: {}; use fewer clients, raise clients_per_process, or raise `ulimit -n`", act,
      error_text()));
}

}  // namespace

Listener::Listener(BackgroundTasks& background, Tap& tap, std::string_view refusal,
                   std::function<void(Descriptor)> serve)
    : background_(background), refusal_(refusal), serve_(std::move(serve)) {
  socket_ = listen_on_loopback(port_);
  if (!socket_) refuse_socket("listen on 127.0.0.1");
  watch_ = background.world.watch(socket_.number(), ready_);
  background.spawn(take_connections(tap.keep_alive()));
}

Task<> Listener::take_connections(Actor::KeepAlive /*kept*/) {
  // Not at once, since its owner is still being made.
  co_await background_.wait(ready_);
  while (socket_) {
    Descriptor client(accept4(socket_.number(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!client && errno == EAGAIN) {
      co_await background_.wait(ready_);
      continue;
    }
    if (!client && errno == ECONNABORTED) continue;
    if (!client) refuse_socket("take another connection");
    if (is_own_peer(client.number())) {
      serve_(std::move(client));
    } else {
      send(client.number(), refusal_.data(), refusal_.size(), MSG_NOSIGNAL);
    }
  }
}

void Listener::close() {
  watch_.reset();
  socket_ = Descriptor();
  ready_.notify();
}

}  // namespace lockstep::proxy
