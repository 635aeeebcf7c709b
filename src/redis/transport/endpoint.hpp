#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/errors.hpp"
#include "redis/protocol/resp.hpp"

namespace lockstep::redis {

class Tls;

// Where a server listens, and how to be let in.
struct Endpoint {
  [[nodiscard]] bool is_at(std::string_view name, std::int64_t number) const {
    return port == number && !name.empty() && (host == name || address == name);
  }

  std::string socket_path;  // if empty, TCP
  std::string host;
  int port = 0;
  std::shared_ptr<const Tls> tls;
  std::string user;
  std::string password;
  int database = 0;
  std::string address;  // the host's, in numbers, once it has been looked up
  bool host_unannounced =
      false;  // a cluster gave only its port, so it is sought at the host that the user named
};

// For messages, so never with the password.
std::string show(const Endpoint& endpoint);
// One for each address of the host, so that no connection waits for a name server. Throws EnvironmentError.
std::vector<Endpoint> resolve(const Endpoint& endpoint);
// What a new connection must send, and have accepted, before anything else.
std::vector<Command> greeting(const Endpoint& endpoint);
// Why the server answered a new connection with this error, and what to do. Never with the password, which
// the error may quote.
std::string login_error(const Endpoint& endpoint, const Reply& error);
// For a connection that is opened during the run.
EnvironmentError refused_connection(const Reply& error);

}  // namespace lockstep::redis
