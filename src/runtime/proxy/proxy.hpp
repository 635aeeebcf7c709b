// Module runtime/proxy: shows a client process's commands to a Tap, which may hold them for a fault. Each
// connection keeps its order, and addresses in replies are rewritten to keep the client behind the proxy.
#pragma once

#include "runtime/proxy/listener.hpp"
#include "runtime/proxy/relay.hpp"

namespace lockstep::proxy {

// Stands between one client process and the world's servers, with a port on loopback for each of them. It
// serves only this account. It must outlive the background tasks.
class Proxy {
 public:
  Proxy(BackgroundTasks& background, Tap& tap);

  // "redis://127.0.0.1:40113", in the deployment's order.
  [[nodiscard]] std::vector<std::string> node_urls() const { return urls(false); }
  [[nodiscard]] std::vector<std::string> sentinel_urls() const { return urls(true); }
  [[nodiscard]] bool listening() const { return relays_.listening(); }

  // Cuts every connection, and takes no more.
  void close();

 private:
  void listen(const redis::Endpoint& endpoint, bool to_sentinel);
  void serve(Descriptor client, std::size_t listener);
  [[nodiscard]] std::vector<std::string> urls(bool of_sentinels) const;

  BackgroundTasks& background_;
  Tap& tap_;
  std::deque<Listener> listeners_;
  std::vector<Route> routes_;              // by listener
  std::optional<std::size_t> to_primary_;  // the listener for whichever node that is
  AddressBook addresses_;
  Relays relays_;
  std::uint64_t accepted_ = 0;
};

}  // namespace lockstep::proxy
