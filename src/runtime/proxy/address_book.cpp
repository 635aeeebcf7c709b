#include "runtime/proxy/address_book.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "redis/transport/slots.hpp"

namespace lockstep::proxy {

void AddressBook::add(const redis::Endpoint& node, int listener) {
  nodes_.push_back(node);
  listeners_.push_back(listener);
}

std::optional<int> AddressBook::find(const Address& address, int speaker) const {
  const std::vector<std::string> hosts =
      address.hosts.empty() ? std::vector{nodes_.at(static_cast<std::size_t>(speaker)).host} : address.hosts;
  for (const std::string& host : hosts) {
    for (const std::int64_t port : address.ports) {
      const auto node =
          std::ranges::find_if(nodes_, [&](const auto& each) { return each.is_at(host, port); });
      if (node != nodes_.end()) return static_cast<int>(node - nodes_.begin());
    }
  }
  // Behind address translation, a cluster that announces no hosts knows its nodes by other ones than we do.
  const auto on_its_port = [&](const redis::Endpoint& node) {
    return node.host_unannounced && std::ranges::count(address.ports, node.port) > 0;
  };
  if (std::ranges::count_if(nodes_, on_its_port) != 1) return std::nullopt;
  return static_cast<int>(std::ranges::find_if(nodes_, on_its_port) - nodes_.begin());
}

int AddressBook::listener_for(const Address& address, int speaker) {
  if (const auto node = find(address, speaker)) return listener_of(*node);
  const std::string name =
      fmt::format("{}:{}", address.hosts.empty() ? "" : address.hosts.front(), address.ports.at(0));
  return closed_ports_.try_emplace(name, false).first->second.number();
}

int AddressBook::listener_for_redirection(const Address& address, int speaker) const {
  if (const auto node = find(address, speaker)) return listener_of(*node);
  return listener_of(
      redis::node_at(nodes_, address.hosts.empty() ? "" : address.hosts.front(), address.ports.at(0)));
}

}  // namespace lockstep::proxy
