#include "runtime/core/keyspace.hpp"

#include <algorithm>
#include <map>

#include "redis/external/command_guard.hpp"
#include "redis/managed/deployment.hpp"
#include "redis/managed/info.hpp"
#include "redis/transport/slots.hpp"
#include "runtime/core/fleet.hpp"

namespace lockstep::inline runtime {

std::string key_prefix(World& world) {
  return world.deployment() == nullptr ? "" : world.deployment()->key_prefix();
}

Task<std::vector<std::string>> scan_keys(World* world, int node, std::string pattern, std::size_t enough,
                                         int database) {
  std::vector<std::string> keys;
  const std::string own = key_prefix(*world);
  // On the user's server the run's keys are those that hold its prefix; a library may put its own in front.
  if (const std::string glob = redis::glob_escaped(own); !pattern.starts_with(glob))
    pattern.insert(0, "*" + glob);
  // Others may have millions there, and whoever wants only some of ours cannot wait for that.
  constexpr int pages_of_a_sample = 16;
  int pages_left = own.empty() || enough == SIZE_MAX ? INT32_MAX : pages_of_a_sample;
  redis::Command scan = {"SCAN", "0", "MATCH", std::move(pattern), "COUNT", "500"};
  // In a script, since SELECT would change the connection for others who use it meanwhile.
  constexpr const char* elsewhere = "redis.call('SELECT', ARGV[1]) return redis.call(unpack(ARGV, 2))";
  if (database != 0) scan.insert(scan.begin(), {"EVAL", elsewhere, "0", std::to_string(database)});
  std::string& cursor = *std::next(std::ranges::find(scan, "SCAN"));
  do {
    redis::Reply page = co_await world->control(scan, node);
    if (page.elements.size() != 2) throw EnvironmentError("the server refused SCAN: " + redis::show(page));
    cursor = page.elements[0].text;
    for (redis::Reply& key : page.elements[1].elements) keys.push_back(std::move(key.text));
  } while (cursor != "0" && keys.size() < enough && --pages_left > 0);
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  co_return keys;
}

Task<std::vector<int>> databases_in_use(World* world, int node) {
  static const redis::Command question = {"INFO", "keyspace"};
  std::vector<int> databases(1, 0);
  if (!key_prefix(*world).empty()) co_return databases;
  const redis::Reply info = co_await world->control(question, node);
  for (const int database : redis::databases_in(info.text)) {
    if (database != 0) databases.push_back(database);
  }
  co_return databases;
}

std::vector<std::vector<std::string>> by_slot(const Fleet& fleet, std::vector<std::string> keys) {
  std::map<int, std::vector<std::string>> slots;
  for (std::string& key : keys) slots[fleet.clustered() ? redis::key_slot(key) : 0].push_back(std::move(key));
  std::vector<std::vector<std::string>> groups;
  for (auto& [slot, group] : slots) groups.push_back(std::move(group));
  return groups;
}

Task<> remove_keys(World* world) {
  // The harness's connection stays in database 0.
  constexpr const char* unlink_elsewhere =
      R"(redis.call("SELECT", ARGV[1]) for _, key in ipairs(KEYS) do redis.call("UNLINK", key) end)";
  Fleet& fleet = world->fleet();
  for (const int node : fleet.primaries()) {
    const std::vector<int> databases = co_await databases_in_use(world, node);
    for (const int database : databases) {
      std::vector<std::string> keys = co_await scan_keys(world, node, "*", SIZE_MAX, database);
      for (const std::vector<std::string>& group : by_slot(fleet, std::move(keys))) {
        redis::Command unlink = {"UNLINK"};
        if (database != 0) unlink = {"EVAL", unlink_elsewhere, std::to_string(group.size())};
        unlink.insert(unlink.end(), group.begin(), group.end());
        if (database != 0) unlink.push_back(std::to_string(database));
        co_await fleet.demand(unlink, node);
      }
    }
  }
}

}  // namespace lockstep::inline runtime
