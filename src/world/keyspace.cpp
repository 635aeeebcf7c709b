#include "world/keyspace.hpp"

#include <algorithm>

#include "redis/command_guard.hpp"
#include "redis/deployment.hpp"

namespace lockstep {

Task<std::vector<std::string>> scan_keys(World* world, std::string pattern, std::size_t enough) {
  std::vector<std::string> keys;
  const std::string own = world->deployment() == nullptr ? "" : world->deployment()->key_prefix();
  if (const std::string glob = redis::glob_escaped(own); !pattern.starts_with(glob)) pattern.insert(0, glob);
  redis::Command scan = {"SCAN", "0", "MATCH", std::move(pattern), "COUNT", "500"};
  do {
    redis::Reply page = co_await world->control(scan);
    if (page.elements.size() != 2) throw EnvironmentError("the server refused SCAN: " + redis::show(page));
    scan[1] = page.elements[0].text;
    for (redis::Reply& key : page.elements[1].elements) keys.push_back(std::move(key.text));
  } while (scan[1] != "0" && keys.size() < enough);
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  co_return keys;
}

}  // namespace lockstep
