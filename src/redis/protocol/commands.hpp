#pragma once

#include <optional>

#include "base/time.hpp"
#include "redis/protocol/resp.hpp"

// What the harness must know about particular commands.
namespace lockstep::redis {

// In capitals.
std::string command_name(const Command& command);

// How long the server may keep the command waiting: `never` for no limit, absent if it does not block.
std::optional<Duration> block_time(const Command& command);

bool runs_script(std::string_view name);

// It changes something about its connection other than a transaction or the subscriptions.
bool configures_connection(std::string_view name);

// Why a recipe may not send this, if it may not.
std::optional<std::string_view> unsupported(const Command& command);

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
