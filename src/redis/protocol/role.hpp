#pragma once

#include <optional>

#include "redis/protocol/resp.hpp"

namespace lockstep::redis {

// A node's part in replication.
struct Role {
  std::int64_t primary_port = 0;  // 0: it is a primary
  bool linked = false;            // a replica that has its primary's data, and is being sent more
  std::size_t replicas = 0;       // that a primary sends its writes to
  std::int64_t offset = 0;        // of the last write that it has
};

// From the reply to ROLE. Nothing if that is an error.
inline std::optional<Role> parse_role(const Reply& reply) {
  const std::vector<Reply>& parts = reply.elements;
  if (parts.size() == 3) return Role{.replicas = parts[2].elements.size(), .offset = parts[1].integer};
  if (parts.size() != 5) return std::nullopt;
  return Role{
      .primary_port = parts[2].integer, .linked = parts[3].text == "connected", .offset = parts[4].integer};
}

// In a reply that lists names and values in turn, as a sentinel's do. Empty if it is not there.
inline std::string field_of(const Reply& reply, std::string_view name) {
  for (std::size_t at = 0; at + 1 < reply.elements.size(); at += 2) {
    if (reply.elements[at].text == name) return reply.elements[at + 1].text;
  }
  return "";
}

}  // namespace lockstep::redis
