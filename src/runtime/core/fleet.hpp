#pragma once

#include <boost/core/noncopyable.hpp>

#include "redis/managed/layout.hpp"
#include "redis/transport/endpoint.hpp"
#include "runtime/core/world.hpp"

namespace lockstep::inline runtime {

// What a node that was killed comes back with.
enum class Persistence : std::uint8_t { none, rdb, aof, aof_tail };
constexpr auto names_of(Persistence) { return name_list("empty", "rdb", "aof", "aof-lost-tail"); }

// Keeps a gate closed for as long as it lives.
class GateGuard : boost::noncopyable {
 public:
  explicit GateGuard(Gate& gate) : gate_(gate) { gate_.close(); }
  ~GateGuard() { gate_.open(); }

 private:
  Gate& gate_;
};

// A world's servers: which of them has a key, which of them a fault holds, and how to restart them.
// Nodes count from 0. For the harness's own commands, the sentinels follow them.
class Fleet : boost::noncopyable {
 public:
  // A fault's hold on a node.
  struct Condition {
    bool faulted = false;
    Time rested_at{};  // in real time, no fault hits it before
    // It may be slow, unreachable or gone, and that is neither a stall nor a death.
    bool silenced = false;
    std::int64_t silences = 0;  // that have ended
  };

  // Addresses matter only where the nodes know of each other.
  Fleet(World& its_world, redis::Topology its_topology, std::vector<redis::Endpoint> its_nodes);
  virtual ~Fleet() = default;

  [[nodiscard]] int size() const { return static_cast<int>(nodes.size()); }
  [[nodiscard]] bool clustered() const { return topology == redis::Topology::cluster; }
  [[nodiscard]] std::string port_of(int node) const;
  // Of a topology that lockstep has started.
  [[nodiscard]] const std::string& password() const { return nodes.front().password; }
  // "node 2", or "the server" if it is the only one.
  [[nodiscard]] std::string name(int node) const;
  [[nodiscard]] std::string names(const std::vector<int>& some) const;
  Condition& condition(int node) { return conditions_.at(static_cast<std::size_t>(node)); }
  bool silenced(int node) { return condition(node).silenced; }

  // Asks a cluster who has which slot. It must have been asked before a client sends anything.
  Task<> survey();
  [[nodiscard]] int owner_of(int slot) const { return owners_.at(static_cast<std::size_t>(slot)); }
  void note_owner(int slot, int node) { owners_.at(static_cast<std::size_t>(slot)) = node; }
  // Where a client that names no node finds the key.
  [[nodiscard]] int node_for(std::string_view key) const;
  [[nodiscard]] std::vector<int> all_nodes() const;
  // The nodes that take writes.
  [[nodiscard]] std::vector<int> primaries() const;

  // Returns when no fault holds any node.
  Task<> heal();
  // Between a client's iterations, after a call that failed. Without it an outage would bring thousands of
  // unknown outcomes, among which a check could prove little.
  Wait back_off(Duration time_scale) {
    return {world.scheduler, world.now() + time_scale / 4, &outage.opened};
  }
  // A command of the harness's own that must succeed: it is sent again while the node is not ready for it.
  // Throws EnvironmentError.
  Task<redis::Reply> demand(redis::Command command, int node);
  // Throws EnvironmentError, with the node's log if there is one.
  [[noreturn]] void fail(int node, std::string_view what) const;

  // The steps of a restart. What is written after `checkpoint` survives only with a whole AOF.
  virtual Task<> checkpoint(int node, Persistence persistence) = 0;
  virtual void kill(int node) = 0;
  virtual Task<> revive(int node, Persistence persistence, redis::Command arguments) = 0;

  World& world;
  const redis::Topology topology;
  const std::vector<redis::Endpoint> nodes;
  int primary = 0;  // where there are replicas but no slots
  Gate outage;      // closed while a fault holds a node
  Gate no_outages;  // closed while the harness has work that no such fault may begin to disturb

 private:
  std::vector<Condition> conditions_;
  std::vector<int> owners_;
  std::vector<int> slot_holders_;
};

// Waits for a node to get somewhere, by looking again and again.
class Poll {
 public:
  // `what` completes "it did not".
  Poll(Fleet& fleet, int node, std::string what)
      : fleet_(fleet), node_(node), what_(std::move(what)), since_(fleet.world.now()) {}

  // Throws EnvironmentError once it has taken far too long.
  Wait nap();

 private:
  Fleet& fleet_;
  int node_;
  std::string what_;
  Time since_;
};

// What a command of the harness's own is answered with if a fault broke its connection.
redis::Reply lost_reply();

}  // namespace lockstep::inline runtime
