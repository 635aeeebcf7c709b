#pragma once

#include "redis/command_guard.hpp"
#include "redis/socket.hpp"

namespace lockstep::redis {

// A command that a run may send.
struct Need {
  std::string name;
  std::string second;   // the word after it, if that is known: it may be a subcommand
  std::string sender;   // for messages
  bool vetted = false;  // a recipe's, which the guard must let through
};

// The commands that Lua source spells out in its calls, its server scripts' included.
std::vector<Need> needs_in(std::string_view lua, const std::string& sender);

// Asks whether the server would run each, without running any. Throws EnvironmentError for the first that it
// would not, and InputError for one that the guard would not let through.
void check_needs(Socket& socket, const Endpoint& endpoint, const CommandGuard& guard,
                 const std::vector<Need>& needs);

}  // namespace lockstep::redis
