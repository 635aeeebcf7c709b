#pragma once

#include <optional>

#include "redis/transport/endpoint.hpp"

// How a cluster divides its keys.
namespace lockstep::redis {

inline constexpr int slot_count = 16384;

int key_slot(std::string_view key);

// The word that most likely decides where the command must go. A wrong guess costs a redirection.
const std::string* routing_key(const Command& command);

// The node that a cluster means by an address. Throws EnvironmentError if it is none of them.
int node_at(const std::vector<Endpoint>& nodes, std::string_view host, std::int64_t port);

// Each slot's primary, from the reply to CLUSTER SLOTS; -1 where it names none.
std::vector<int> slot_owners(const Reply& reply, const std::vector<Endpoint>& nodes);

struct Redirection {
  bool lasting = false;  // MOVED; ASK holds for one command
  int slot = 0;
  int node = 0;
};
std::optional<Redirection> redirection_in(const Reply& reply, const std::vector<Endpoint>& nodes);

}  // namespace lockstep::redis
