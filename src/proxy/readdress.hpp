#pragma once

#include <string>
#include <string_view>

#include "redis/resp.hpp"

// Keeps the proxy in the path of a library that learns of nodes from the servers.
namespace lockstep::proxy {

// A node's own address, and the port of its listener on 127.0.0.1.
struct Alias {
  std::string host;
  std::string port;
  std::string listener;
};
using Aliases = std::vector<Alias>;

// Whether the reply to this command may name nodes. Users' data never passes for that.
bool may_name_nodes(const redis::Command& command, const redis::Reply& reply);

// The frame with listeners in place of nodes, wherever a port follows its host or, on this machine, the word
// "port".
std::string readdressed(std::string_view frame, const Aliases& aliases);

}  // namespace lockstep::proxy
