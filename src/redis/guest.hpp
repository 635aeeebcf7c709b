#pragma once

#include "redis/deployment.hpp"

namespace lockstep::redis {

// How a run's prefix starts. A random part follows.
struct Stem {
  std::string text;
  bool one_slot = true;  // on a cluster, the random part is a hash tag
  bool wrapped = false;  // names may hold the prefix anywhere
};

std::string unique_prefix(const Stem& stem, bool cluster);

// The user's server, or the cluster that it is a node of, for one run. It lets the recipe's commands reach
// only the keys under a unique prefix, and removes those keys when it ends. `recipe` is named in errors.
std::unique_ptr<Deployment> deploy_as_guest(const Endpoint& host, const Stem& stem,
                                            const std::string& recipe);

}  // namespace lockstep::redis
