#include "runtime/proxy/proxy.hpp"

#include <fmt/format.h>

#include "redis/managed/deployment.hpp"
#include "runtime/core/fleet.hpp"

namespace lockstep::proxy {
namespace {

constexpr std::string_view other_account =
    "-DENIED this proxy serves only the account that runs lockstep\r\n";

}  // namespace

Proxy::Proxy(BackgroundTasks& background, Tap& tap) : background_(background), tap_(tap) {
  const redis::Deployment& deployment = *background.world.deployment();
  for (const redis::Endpoint& node : deployment.nodes()) listen(node, false);
  for (const redis::Endpoint& sentinel : deployment.sentinels()) listen(sentinel, true);
  // As a name in the DNS would, since nothing else tells a library of a failover.
  if (deployment.topology() == redis::Topology::replica) {
    to_primary_ = routes_.size();
    listen({}, false);
  }
}

void Proxy::listen(const redis::Endpoint& endpoint, bool to_sentinel) {
  const std::size_t index = routes_.size();
  routes_.push_back({static_cast<int>(index), to_sentinel});
  listeners_.emplace_back(background_, tap_, other_account,
                          [this, index](Descriptor client) { serve(std::move(client), index); });
  addresses_.add(endpoint, listeners_.back().port());
}

void Proxy::serve(Descriptor client, std::size_t listener) {
  const auto primary = static_cast<std::size_t>(background_.world.fleet().primary);
  const Route& route = routes_.at(listener == to_primary_ ? primary : listener);
  const auto relay = std::make_shared<Relay>(background_, tap_, std::move(client), route, addresses_);
  relays_.add(accepted_++, relay, tap_);
  relay->start();
}

std::vector<std::string> Proxy::urls(bool of_sentinels) const {
  std::vector<std::string> urls;
  for (std::size_t index = 0; index < routes_.size(); ++index) {
    if (routes_[index].to_sentinel == of_sentinels)
      urls.push_back(fmt::format("redis://127.0.0.1:{}", listeners_[index].port()));
  }
  if (to_primary_ && !of_sentinels) {
    urls.front() = urls.back();
    urls.pop_back();
  }
  return urls;
}

void Proxy::close() {
  for (Listener& listener : listeners_) listener.close();
  relays_.cut();
}

}  // namespace lockstep::proxy
