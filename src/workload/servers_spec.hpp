#pragma once

#include <filesystem>

#include "base/template.hpp"
#include "base/time.hpp"

namespace lockstep::inline workload {

// A scenario's [servers.NAME].
struct ServerSpec {
  std::string name;
  Template command;
  NamedTemplates environment;
  std::optional<int> port;        // absent: a free one
  std::optional<Template> ready;  // must succeed too, once the port takes a connection
  std::optional<Template> setup;
  std::string user;  // the account that runs it, if lockstep runs as root
  Duration start_timeout = std::chrono::seconds(60);
};

// The declared servers that one adapter or service uses.
struct ServersSpec {
  std::vector<ServerSpec> servers;
  std::filesystem::path folder;  // in which their commands run
  std::string origin;  // the same for the same recipe of the same scenario, however often it is read
};

}  // namespace lockstep::inline workload
