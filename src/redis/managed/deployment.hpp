// Module redis: the protocol, sockets to a server, and the servers of a run. It knows nothing of trials.
// A managed server is private and ends with its owner. On an external one a run keeps to its own key prefix,
// unless it is unconfined, and removes those keys at its end.
#pragma once

#include <optional>

#include <boost/core/noncopyable.hpp>

#include "redis/managed/layout.hpp"
#include "redis/managed/server.hpp"
#include "redis/transport/endpoint.hpp"

namespace lockstep::redis {

// What the sentinels call the primary.
inline constexpr const char* primary_name = "lockstep";

// The servers of a run in real time: ours, or the user's.
class Deployment : boost::noncopyable {
 public:
  virtual ~Deployment() = default;

  [[nodiscard]] virtual Topology topology() const = 0;
  // Those that hold data. A node keeps its place and its address for good; the first starts as a primary.
  [[nodiscard]] virtual const std::vector<Endpoint>& nodes() const = 0;
  [[nodiscard]] virtual std::vector<Endpoint> sentinels() const { return {}; }
  // Null unless it is ours. The sentinels follow the nodes.
  [[nodiscard]] virtual Server* server(int /*node*/) const { return nullptr; }

  // After a connection to the node broke: throws EnvironmentError if the node is gone, and not by our doing.
  virtual void check_alive(int node) const = 0;
  // How many nodes, from the first on, the run cannot do without. The others are the replicas of an external
  // cluster.
  [[nodiscard]] virtual int essential_nodes() const { return static_cast<int>(nodes().size()); }

  // The node with the login of the code under test, in place of the harness's.
  [[nodiscard]] virtual Endpoint for_clients(Endpoint node) const { return node; }
  // For each command of the code under test: the reply to give it, if it must not be sent.
  virtual std::optional<Reply> intercept(const Command& /*command*/) { return std::nullopt; }
  // For a command that is not intercepted: another to send to the node in its place, with the same reply.
  virtual std::optional<Command> substitute(const Command& /*command*/, int /*node*/) { return std::nullopt; }
  // For an error in reply to such a command: throws EnvironmentError if the server is at fault, since a check
  // would blame the code.
  virtual void check_error(const Command& command, const Reply& error, int node);
  // For an error that the code did not catch: throws if it comes of where the code runs, and not of what it
  // does.
  virtual void check_uncaught(const std::string& /*error*/) const {}
  // For the report, at the end of the run.
  [[nodiscard]] virtual std::vector<std::string> notes() const { return {}; }

  // How every key that the run may touch starts.
  [[nodiscard]] virtual std::string key_prefix() const { return ""; }
  // How far the servers' clock is ahead of this machine's.
  [[nodiscard]] virtual Duration clock_offset() const { return {}; }
};

inline constexpr int sentinel_count = 3;
// A cluster with fewer nodes has no replicas.
inline constexpr int fewest_replicated_cluster_nodes = 6;

// Private servers, new and empty, that have found each other. None of them ever fails over of its own accord,
// so a busy machine cannot bring about a fault that the history does not show. Throws EnvironmentError, with
// the log of the node that did not join.
std::unique_ptr<Deployment> deploy(const std::string& program, Layout layout);

}  // namespace lockstep::redis
