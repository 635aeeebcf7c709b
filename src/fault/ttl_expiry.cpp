#include <fnmatch.h>

#include "fault/outage.hpp"
#include "redis/deployment.hpp"
#include "world/keyspace.hpp"

namespace lockstep::faults {
namespace {

// Which of the keys to expire, counted through those that have a TTL.
constexpr int picks = 6;
// Under load there may be millions of keys, and no need to repeat the pick.
constexpr std::size_t enough_in_real_time = 200;
constexpr std::ptrdiff_t fewest_asked = 16;

constexpr const char* keep_mortal = R"(
  local mortal = {}
  for _, key in ipairs(KEYS) do
    if redis.call("PTTL", key) > 0 then mortal[#mortal + 1] = key end
  end
  return mortal)";

constexpr const char* expire_now = R"(
  if redis.call("PTTL", KEYS[1]) < 0 then return 0 end
  return redis.call("PEXPIREAT", KEYS[1], 1))";

redis::Command script_on(const char* script, const std::vector<std::string>& keys) {
  redis::Command command = {"EVAL", script, std::to_string(keys.size())};
  command.insert(command.end(), keys.begin(), keys.end());
  return command;
}

// "lock:1" is part of "lock:1:owner", but not of "lock:12".
bool is_part_of(const std::string& name, const std::string& key) {
  for (auto at = key.find(name); at != std::string::npos; at = key.find(name, at + 1)) {
    const std::size_t after = at + name.size();
    if (after == key.size() || std::isdigit(static_cast<unsigned char>(key[after])) == 0) return true;
  }
  return false;
}

// The keys of the workload that a recipe keeps in this key. If its name does not tell, it may be any.
std::vector<Key> owners_of(const std::string& key, const Rules& rules) {
  std::vector<Key> owners;
  for (std::size_t index = 0; index < rules.keys.size(); ++index) {
    if (is_part_of(rules.keys[index], key)) owners.push_back(static_cast<Key>(index));
  }
  return owners;
}

// Among the many keys of the user's server, a short scan may find none of the run's.
void add_workload_keys(const Strike& strike, int node, std::vector<std::string>& keys) {
  World& world = strike.stage.world;
  if (world.deployment() == nullptr || world.deployment()->key_prefix().empty()) return;
  const auto add = [&](const std::string& key) {
    const bool aimed_at = !strike.spec.key || fnmatch(strike.spec.key->c_str(), key.c_str(), 0) == 0;
    if (aimed_at && world.fleet().node_for(key) == node && !contains(keys, key)) keys.push_back(key);
  };
  const Rules& rules = strike.stage.rules;
  for (const Key key : strike.keys) add(rules.name(key));
  for (std::size_t key = 0; key < std::min(rules.keys.size(), enough_in_real_time); ++key)
    add(rules.keys[key]);
}

// In the order in which the strike counts through them.
Task<std::vector<std::string>> candidates_of(const Strike* strike, std::vector<int> nodes) {
  World& world = strike->stage.world;
  const std::size_t enough = world.simulated() ? SIZE_MAX : enough_in_real_time;
  const std::string pattern = strike->spec.key.value_or("*");
  std::vector<std::string> keys;
  for (const int node : nodes) {
    std::vector<std::string> own = co_await scan_keys(&world, node, pattern, enough);
    add_workload_keys(*strike, node, own);
    std::ranges::move(own, std::back_inserter(keys));
  }
  // Keys that the call under way uses come first: their loss is what it must cope with.
  const auto unused = std::stable_partition(keys.begin(), keys.end(), [&](const std::string& key) {
    return std::ranges::any_of(strike->keys,
                               [&](Key used) { return is_part_of(strike->stage.rules.name(used), key); });
  });
  std::reverse(keys.begin(), unused);
  // Half of the picks count from the end, where the newest of many markers tend to be.
  if (strike->variant % 2 != 0) std::ranges::reverse(keys);
  co_return keys;
}

Task<> expire_one(const Strike* strike) {
  World& world = strike->stage.world;
  // Of independent nodes, only one loses the key. In a cluster the key aimed at may be on any.
  const Fleet& fleet = world.fleet();
  const std::vector<int> nodes = fleet.clustered() ? fleet.primaries() : victims_of(*strike);
  const auto node_of = [&](const std::string& key) {
    return fleet.clustered() ? fleet.node_for(key) : nodes.front();
  };
  const std::vector<std::string> keys = co_await candidates_of(strike, nodes);

  // Asking for every key's TTL would cost far more than listing them did.
  const auto pick = static_cast<std::size_t>(strike->variant / 2);
  std::vector<redis::Reply> mortal;
  for (auto next = keys.begin(); next != keys.end() && mortal.size() <= pick;) {
    const auto first = next;
    next += std::min(keys.end() - next, fewest_asked + (next - keys.begin()));
    for (const std::vector<std::string>& group : by_slot(fleet, std::vector(first, next))) {
      const redis::Reply kept = co_await world.control(script_on(keep_mortal, group), node_of(group.front()));
      mortal.insert(mortal.end(), kept.elements.begin(), kept.elements.end());
    }
  }
  if (mortal.empty() || strike->stage.calm()) co_return;

  const std::vector<std::string> victims(1, mortal[pick % mortal.size()].text);
  const int node = node_of(victims.front());
  strike->begin_on(owners_of(victims.front(), strike->stage.rules),
                   victims.front() + (fleet.size() > 1 ? " on " + fleet.name(node) : ""));
  const redis::Reply expired = co_await world.control(script_on(expire_now, victims), node);
  strike->end(expired.integer != 1);
}

Task<> expire(Strike strike) {
  Fleet& fleet = strike.stage.world.fleet();
  if (fleet.outage.closed()) co_return;
  const Closure truce(fleet.truce);
  strike.passage->close();
  co_await expire_one(&strike);
  strike.passage->open();
}

}  // namespace

FaultKind ttl_expiry() {
  return {
      .name = "ttl-expiry",
      .summary = "A key that has a TTL expires now, early, as by eviction or a step of the server's clock",
      .sites = {Site::between_calls, Site::request, Site::reply, Site::section},
      .picks_key = true,
      .variants = picks,
      .strike = expire};
}

}  // namespace lockstep::faults
