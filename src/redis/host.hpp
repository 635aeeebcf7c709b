#pragma once

#include "redis/server.hpp"
#include "redis/socket.hpp"

// Questions to a server that is not ours. None of them changes anything there, and each throws
// EnvironmentError with the cause in plain words.
namespace lockstep::redis {

[[noreturn]] void cannot_use(const Endpoint& endpoint, std::string_view cause);

// The endpoint with the first of its addresses that lets us in.
Endpoint reach(const Endpoint& endpoint);

struct Identity {
  ServerInfo info;
  bool cluster = false;
};
Identity identify(Socket& socket, const Endpoint& endpoint);

// The reply to COMMAND.
Reply command_table(Socket& socket, const Endpoint& endpoint);

// How far the server's clock is ahead of this machine's, give or take half of the round trip.
struct ClockReading {
  Duration offset{};
  Duration round_trip{};
};
ClockReading read_clock(Socket& socket, const Endpoint& endpoint);

struct Occupancy {
  std::int64_t connections = 0;
  std::int64_t maxclients = 0;
};
// Nothing if the user may not ask.
std::optional<Occupancy> occupancy(Socket& socket);

// The primary that serves `key` comes first, then the other primaries, then the replicas.
struct Members {
  std::vector<Endpoint> nodes;
  std::size_t primaries = 1;
};
Members cluster_members(Socket& socket, const Endpoint& seed, const std::string& key);

// If the error is the server's doing and not the command's, such as a missing permission: the cause.
std::optional<std::string> hindrance(const Reply& error);

}  // namespace lockstep::redis
