#pragma once

#include <memory>
#include <string>
#include <vector>

#include "redis/resp.hpp"

namespace lockstep::redis {

class Tls;

// Where a server listens, and how to be let in.
struct Endpoint {
  std::string socket_path;  // if empty, TCP
  std::string host;
  int port = 0;
  std::shared_ptr<const Tls> tls;
  std::string user;
  std::string password;
  int database = 0;
};

// For messages, so never with the password.
std::string show(const Endpoint& endpoint);
// What a new connection must send, and have accepted, before anything else.
std::vector<Command> greeting(const Endpoint& endpoint);

}  // namespace lockstep::redis
