#pragma once

#include <optional>

#include "redis/endpoint.hpp"
#include "redis/layout.hpp"
#include "redis/server.hpp"

namespace lockstep::redis {

// What the sentinels call the primary.
inline constexpr const char* primary_name = "lockstep";

// The servers of a run in real time: ours, or the user's.
class Deployment {
 public:
  Deployment() = default;
  Deployment(const Deployment&) = delete;
  Deployment& operator=(const Deployment&) = delete;
  virtual ~Deployment() = default;

  [[nodiscard]] virtual Topology topology() const = 0;
  // Those that hold data. A node keeps its place and its address for good; the first starts as a primary.
  [[nodiscard]] virtual const std::vector<Endpoint>& nodes() const = 0;
  [[nodiscard]] virtual std::vector<Endpoint> sentinels() const { return {}; }
  // Null unless it is ours. The sentinels follow the nodes.
  [[nodiscard]] virtual Server* server(int /*node*/) const { return nullptr; }

  // After a connection to the node broke: throws EnvironmentError if the node is gone, and not by our doing.
  virtual void check_alive(int node) const = 0;
  // Throws InputError for a recipe's command that must not be sent there.
  virtual void vet(const Command& /*command*/) const {}
  // For an error in reply to a recipe's command: throws EnvironmentError if the server is at fault, since a
  // check would blame the recipe.
  virtual void heed(const Reply& error) const;

  // How every key that the run may touch starts.
  [[nodiscard]] virtual std::string key_prefix() const { return ""; }
  // How far the servers' clock is ahead of this machine's.
  [[nodiscard]] virtual Duration clock_offset() const { return {}; }
};

// One private server, which is new and empty.
std::unique_ptr<Deployment> deploy_single(const std::string& program);

}  // namespace lockstep::redis
