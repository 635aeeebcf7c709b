#pragma once

#include "base/template.hpp"
#include "redis/managed/layout.hpp"
#include "targets/process/init_options.hpp"

namespace lockstep::adapter {

// Where one process finds the servers.
struct Addresses {
  redis::Topology topology{};
  std::vector<std::string> nodes;
  std::vector<std::string> sentinels;
  std::map<std::string, int> servers;  // ports of 127.0.0.1, by the names in [servers]
};

struct ShellCommand {
  std::string text;
  std::vector<std::string> environment;  // "NAME=value"
};

// Each as "NAME=value".
std::vector<std::string> environment_of(const NamedTemplates& variables, const Placeholders& values);

// An adapter's is as it was written. A service's has its placeholders filled in, and listens on `port`.
ShellCommand command_of(const InitOptions& init_options, const Addresses& addresses, int port);

}  // namespace lockstep::adapter
