#include <sstream>

#include <fmt/format.h>

#include "base/text.hpp"
#include "faults/outage.hpp"
#include "faults/replication.hpp"
#include "os/port.hpp"
#include "redis/managed/deployment.hpp"

namespace lockstep::inline faults {
namespace {

class Failover {
 public:
  explicit Failover(Outage& outage)
      : outage_(outage), fleet_(outage.fleet), old_(fleet_.node_for(outage.key())) {}

  Task<> run() {
    const bool lossy = outage_.way() == "lossy";
    replicas_ = co_await replicas_of(&fleet_, old_);
    const Duration length = outage_.injection.length();
    outage_.begin(
        fleet_.name(old_) +
        (lossy ? fmt::format(" is cut off from its replicas, and replaced after {}", show_duration(length))
               : " is replaced, and nothing is lost"));
    // Promotion closes connections, and a node that loads its primary's data answers little.
    outage_.silence(old_);
    for (const int replica : replicas_) outage_.silence(replica);

    if (lossy) {
      co_await cut_replication();
      outage_.note_rollback(outage_.context.now());
      co_await outage_.last(length);
    } else {
      co_await catch_up();
    }
    outage_.release_client();
    if (!lossy && !fleet_.clustered()) fleet_.kill(old_);
    const int successor = co_await promote();
    for (const int replica : replicas_) {
      if (replica != successor && !fleet_.clustered())
        co_await outage_.demand(replica, "REPLICAOF", loopback, fleet_.port_of(successor));
      co_await outage_.demand(replica, "CONFIG", "SET", "masterauth", fleet_.password());
    }
    if (!fleet_.clustered()) co_await replace(successor, lossy);
    if (fleet_.clustered()) co_await await_demotion();
  }

 private:
  // Over loopback a replica misses nothing, even when its primary is killed. With a password that the primary
  // refuses it cannot connect again, yet still answers the sentinels and the cluster.
  Task<> cut_replication() {
    for (const int replica : replicas_) {
      co_await outage_.demand(replica, "CONFIG", "SET", "masterauth", "cut-off");
      co_await outage_.demand(replica, "CLIENT", "KILL", "TYPE", "master");
    }
  }

  Task<> catch_up() {
    co_await outage_.demand(old_, "CLIENT", "PAUSE", "3600000", "WRITE");
    const redis::Role last = co_await role_of(&fleet_, old_);
    for (const int replica : replicas_) {
      Poll poll(fleet_, replica, "catch up with its primary");
      while (true) {
        const redis::Role role = co_await role_of(&fleet_, replica);
        if (role.offset >= last.offset) break;
        co_await poll.nap();
      }
    }
  }

  // The first was cut off first, so the last has the most.
  Task<int> promote() {
    if (fleet_.topology == redis::Topology::sentinel) co_return co_await ask_sentinel();
    const int successor = replicas_.back();
    // In a cluster without an election, which a node may stand in only once in several node timeouts.
    const redis::Command order =
        fleet_.clustered() ? words("CLUSTER", "FAILOVER", "TAKEOVER") : words("REPLICAOF", "NO", "ONE");
    co_await fleet_.demand(order, successor);
    co_return successor;
  }

  Task<int> ask_sentinel() {
    const int sentinel = fleet_.size();
    Poll poll(fleet_, sentinel, "promote a replica");
    while (true) {
      const redis::Reply state = co_await outage_.demand(sentinel, "SENTINEL", "MASTER", redis::primary_name);
      const bool idle = !contains_text(redis::field_of(state, "flags"), "failover");
      // It refuses until it has heard from a replica again.
      if (idle && redis::field_of(state, "port") == fleet_.port_of(old_))
        co_await fleet_.world.control(words("SENTINEL", "FAILOVER", redis::primary_name), sentinel);
      const redis::Reply address =
          co_await outage_.demand(sentinel, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", redis::primary_name);
      for (const int replica : replicas_) {
        if (address.elements.at(1).text == fleet_.port_of(replica)) co_return replica;
      }
      co_await poll.nap();
    }
  }

  Task<> await_sentinels(int successor) {
    for (int sentinel = fleet_.size(); sentinel < fleet_.size() + redis::sentinel_count; ++sentinel) {
      Poll poll(fleet_, sentinel, "learn of the new primary");
      while (true) {
        const redis::Reply state =
            co_await outage_.demand(sentinel, "SENTINEL", "MASTER", redis::primary_name);
        if (redis::field_of(state, "port") == fleet_.port_of(successor)) break;
        co_await poll.nap();
      }
    }
  }

  // Clients learn of a failover one by one, and until then they stay with a primary that is cut off but
  // alive.
  Task<> disconnect_some() {
    constexpr int most_disconnected = 16;
    const redis::Reply clients = co_await outage_.demand(old_, "CLIENT", "LIST", "TYPE", "normal");
    std::istringstream lines(clients.text);
    int seen = 0;
    for (std::string line; seen < 2 * most_disconnected && std::getline(lines, line);) {
      const auto has = [&](const char* text) { return contains_text(line, text); };
      if (has(" cmd=ping") || has(" cmd=client") || has(" name=sentinel-")) continue;
      const std::size_t id_at = line.find('=') + 1;
      if (seen++ % 2 == 0)
        co_await outage_.demand(old_, "CLIENT", "KILL", "ID", line.substr(id_at, line.find(' ') - id_at));
    }
  }

  Task<> replace(int successor, bool lossy) {
    fleet_.primary = successor;
    if (lossy) {
      co_await disconnect_some();
      co_await outage_.last(outage_.context.rules.time_scale());
      fleet_.kill(old_);
    }
    co_await fleet_.revive(old_, Persistence::none,
                           words("--replicaof", loopback, fleet_.port_of(successor)));
    if (fleet_.topology == redis::Topology::sentinel) co_await await_sentinels(successor);
  }

  Task<> await_demotion() {
    Poll poll(fleet_, old_, "become a replica");
    while (true) {
      const redis::Role role = co_await role_of(&fleet_, old_);
      if (role.primary_port != 0) break;
      co_await poll.nap();
    }
    co_await outage_.demand(old_, "CLIENT", "UNPAUSE");
  }

  Outage& outage_;
  Fleet& fleet_;
  int old_;
  std::vector<int> replicas_;
};

Task<> fail_over(Outage* outage) {
  Failover failover(*outage);
  co_await failover.run();
}

}  // namespace

FaultKind failover() {
  using enum redis::Topology;
  return {.name = "failover",
          .summary = "A replica replaces the primary, without the last writes or with all of them",
          .sites = {Site::between_calls, Site::request, Site::section},
          .effects = {.harms_holders = true, .disconnects = true},
          .takes_duration = true,
          .needs_own_server = true,
          .topologies = {replica, sentinel, cluster},
          .live_only = true,
          .ways = {"lossy", "clean"},
          .variants = Injection::lengths,
          .on_servers = true,
          .inject = Outage::of<fail_over>};
}

}  // namespace lockstep::inline faults
