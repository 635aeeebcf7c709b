#pragma once

#include <map>
#include <optional>

#include "os/port.hpp"
#include "redis/transport/endpoint.hpp"

namespace lockstep::proxy {

// A node as a server names it: by any of several hosts, such as its address and its name, and on a plain
// port, a TLS port or both. With no host, it shares that of the server that names it.
struct Address {
  std::vector<std::string> hosts;
  std::vector<std::int64_t> ports;
};

// Which port of 127.0.0.1 stands for which node. Nodes count from 0, in the order in which they were added.
class AddressBook {
 public:
  void add(const redis::Endpoint& node, int listener);

  [[nodiscard]] int listener_of(int node) const { return listeners_.at(static_cast<std::size_t>(node)); }
  // For a node that the run does not use, a port of its own that refuses connections.
  int listener_for(const Address& address, int speaker);
  // Throws EnvironmentError for a node that the run does not use.
  [[nodiscard]] int listener_for_redirection(const Address& address, int speaker) const;

 private:
  [[nodiscard]] std::optional<int> find(const Address& address, int speaker) const;

  std::vector<redis::Endpoint> nodes_;
  std::vector<int> listeners_;
  std::map<std::string, Port> closed_ports_;
};

}  // namespace lockstep::proxy
