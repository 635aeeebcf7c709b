#pragma once

#include <filesystem>
#include <map>

#include "redis/managed/deployment.hpp"
#include "runtime/core/fleet.hpp"

namespace lockstep::live {

// Restarts real processes, which must be our own.
class LiveFleet final : public Fleet {
 public:
  LiveFleet(World& its_world, redis::Deployment& its_deployment)
      : Fleet(its_world, its_deployment.topology(), its_deployment.nodes()), deployment(its_deployment) {}

  Task<> checkpoint(int node, Persistence persistence) override;
  void kill(int node) override { deployment.server(node)->kill(); }
  Task<> revive(int node, Persistence persistence, redis::Command arguments) override;

  // Of a node or a sentinel.
  [[nodiscard]] redis::Endpoint endpoint(int node) const;

  redis::Deployment& deployment;

 private:
  // The sizes of each node's AOF files at its checkpoint.
  std::map<int, std::map<std::filesystem::path, std::uintmax_t>> saved_;
};

}  // namespace lockstep::live
