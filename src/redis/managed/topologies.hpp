#pragma once

#include "redis/managed/deployment.hpp"

namespace lockstep::redis {

inline constexpr int sentinel_count = 3;
// A cluster with fewer nodes has no replicas.
inline constexpr int fewest_replicated_cluster_nodes = 6;

// Private servers, new and empty, that have found each other. None of them ever fails over of its own accord,
// so a busy machine cannot bring about a fault that the history does not show. Throws EnvironmentError, with
// the log of the node that did not join.
std::unique_ptr<Deployment> deploy(const std::string& program, Layout layout);

}  // namespace lockstep::redis
