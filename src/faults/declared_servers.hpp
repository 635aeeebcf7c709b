// What faults know of the servers that a scenario declares beside Redis.
#pragma once

#include "faults/table.hpp"

namespace lockstep::inline faults {

// They count down from -1, since Redis's nodes and sentinels count up from 0.
constexpr int node_of_declared_server(std::size_t index) { return -1 - static_cast<int>(index); }
constexpr bool is_declared_server(int node) { return node < 0; }

// The words of a request to one begin with the server's name and the request's place in its call: "db", "#3".
inline std::string text_of_declared_request(const std::vector<std::string>& words) {
  return "request " + words.at(1) + " to " + words.front();
}

// An Actor that may use some is also this.
struct ServerUser {
  std::vector<std::string> server_names;
};

// It does nothing to a client that does not use Redis.
inline bool hits_only_redis(const FaultKind& kind) {
  return kind.on_servers || kind.effects.only_expires_keys || kind.effects.only_flushes_scripts;
}

}  // namespace lockstep::inline faults
