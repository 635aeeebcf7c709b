#include "faults/replication.hpp"

#include "base/text.hpp"
#include "faults/outage.hpp"
#include "redis/transport/slots.hpp"

namespace lockstep::inline faults {
namespace {

// Returns a node that is behind, or -1.
Task<int> lagging_replica(Fleet* fleet) {
  std::vector<redis::Role> roles;
  for (int node = 0; node < fleet->size(); ++node) {
    const redis::Role role = co_await role_of(fleet, node);
    roles.push_back(role);
  }
  for (std::size_t node = 0; node < roles.size(); ++node) {
    const auto followers = std::ranges::count(roles, fleet->nodes[node].port, &redis::Role::primary_port);
    const bool whole = roles[node].primary_port == 0 ? std::cmp_equal(roles[node].replicas, followers)
                                                     : roles[node].linked && followers == 0;
    if (!whole) co_return static_cast<int>(node);
  }
  co_return -1;
}

Task<> await_agreement(Fleet* fleet) {
  Poll poll(*fleet, 0, "come to agree with the rest of the cluster");
  for (bool agreed = false; !agreed;) {
    agreed = true;
    std::vector<int> first;
    for (int node = 0; node < fleet->size() && agreed; ++node) {
      const redis::Reply slots = co_await fleet->demand(words("CLUSTER", "SLOTS"), node);
      const redis::Reply info = co_await fleet->demand(words("CLUSTER", "INFO"), node);
      const std::vector<int> owners = redis::slot_owners(slots, fleet->nodes);
      if (node == 0) first = owners;
      agreed = owners == first && contains_text(info.text, "cluster_state:ok");
    }
    if (!agreed) co_await poll.nap();
  }
  co_await fleet->survey();
}

}  // namespace

Task<redis::Role> role_of(Fleet* fleet, int node) {
  const redis::Reply reply = co_await fleet->demand(words("ROLE"), node);
  const std::optional<redis::Role> role = redis::parse_role(reply);
  if (!role) fleet->fail(node, "answered ROLE with " + redis::show(reply));
  co_return *role;
}

Task<std::vector<int>> replicas_of(Fleet* fleet, int primary) {
  std::vector<int> replicas;
  for (int node = 0; node < fleet->size(); ++node) {
    const redis::Role role = co_await role_of(fleet, node);
    if (std::to_string(role.primary_port) == fleet->port_of(primary)) replicas.push_back(node);
  }
  co_return replicas;
}

Task<> await_healthy(Fleet* fleet) {
  if (fleet->clustered()) co_await await_agreement(fleet);
  int behind = co_await lagging_replica(fleet);
  while (behind >= 0) {
    Poll poll(*fleet, behind, "resume replication");
    for (const int watched = behind; behind >= 0 && behind <= watched;) {
      co_await poll.nap();
      behind = co_await lagging_replica(fleet);
    }
  }
}

}  // namespace lockstep::inline faults
