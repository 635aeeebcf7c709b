#include "targets/process/launch.hpp"

#include "base/text.hpp"
#include "workload/service_spec.hpp"

namespace lockstep::adapter {

std::vector<std::string> environment_of(const NamedTemplates& variables, const Placeholders& values) {
  std::vector<std::string> environment;
  environment.reserve(variables.size());
  for (const auto& [name, value] : variables) environment.push_back(name + "=" + value.fill(values));
  return environment;
}

// No value here comes from the user or holds a character that is special to a shell, so each stays text
// however the command quotes it.
ShellCommand command_of(const InitOptions& init_options, const Addresses& addresses, int port) {
  if (!init_options.service) return {init_options.command};
  const std::string& redis = addresses.nodes.front();
  Placeholders values = {{"port", std::to_string(port)},
                         {"dir", init_options.scratch->path()},
                         {"redis", redis},
                         {"redis_host", "127.0.0.1"},
                         {"redis_port", redis.substr(redis.rfind(':') + 1)},
                         {"redis_nodes", joined(addresses.nodes, ",")},
                         {"redis_sentinels", joined(addresses.sentinels, ",")}};
  for (const auto& [name, its_port] : addresses.servers) values[name + "_port"] = std::to_string(its_port);
  ShellCommand command{init_options.service->command.fill(values)};
  values["prefix"] = init_options.prefix;
  command.environment = environment_of(init_options.service->environment, values);
  return command;
}

}  // namespace lockstep::adapter
