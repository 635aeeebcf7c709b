#include <fnmatch.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "faults/outage.hpp"
#include "redis/external/command_guard.hpp"
#include "runtime/core/keyspace.hpp"

namespace lockstep::inline faults {
namespace {

// Which of the keys to expire, counted through those that have a TTL.
constexpr int picks = 6;
// Under load there may be millions of keys, and no need to repeat the pick.
constexpr std::size_t enough_in_real_time = 200;
constexpr std::ptrdiff_t fewest_asked = 16;

// Asked only where there is a choice, so that other recipes' trials and replay files do not depend on it.
constexpr Topic kind_of_victim{"ttl-victim", Nature::input};

// Lists {key} for each key with a TTL, and {key, field} for each hash field with one. A server or a login
// without HPTTL has no such fields. ARGV[2] is the longest TTL that counts. With ARGV[3], a large hash costs
// only one page of HSCAN.
constexpr const char* list_ttls = R"(
  if ARGV[1] ~= "0" then redis.call("SELECT", ARGV[1]) end
  local found = {}
  local function counts(ttl) return ttl > 0 and ttl <= tonumber(ARGV[2]) end
  for _, key in ipairs(KEYS) do
    if counts(redis.call("PTTL", key)) then found[#found + 1] = {key} end
    if redis.pcall("TYPE", key).ok == "hash" and redis.pcall("HPTTL", key, "FIELDS", 1, "")[1] then
      local cursor = "0"
      repeat
        local page = redis.pcall("HSCAN", key, cursor, "COUNT", 200)
        if page.err then break end
        cursor = page[1]
        for index = 1, #page[2], 2 do
          local field = page[2][index]
          if counts(redis.call("HPTTL", key, "FIELDS", 1, field)[1]) then found[#found + 1] = {key, field} end
        end
      until cursor == "0" or ARGV[3]
    end
  end
  return found)";

// The start of each script below.
constexpr std::string_view read_ttl = R"(
  if ARGV[1] ~= "0" then redis.call("SELECT", ARGV[1]) end
  local key, field = KEYS[1], ARGV[2]
  local ttl = field and (redis.pcall("HPTTL", key, "FIELDS", 1, field)[1] or -1) or redis.call("PTTL", key))";

constexpr const char* expire_now = R"(
  if ttl < 0 then return 0 end
  if not field then return redis.call("PEXPIREAT", key, 1) end
  return redis.call("HPEXPIREAT", key, 1, "FIELDS", 1, field)[1] == 2 and 1 or 0)";

constexpr const char* expire_soon = R"(
  if ttl < 1 then return 0 end
  return field and redis.call("HPEXPIRE", key, 1, "FIELDS", 1, field)[1] or redis.call("PEXPIRE", key, 1))";
constexpr Duration soon = std::chrono::milliseconds(2);

// A server removes what has expired when it is looked at.
constexpr const char* look_at = R"(
  return field and redis.pcall("HEXISTS", key, field) or 0)";

struct TtlEntry {
  int database = 0;
  std::string key;
  std::optional<std::string> field;
};

// What has a TTL, in the order in which the fault picks from it.
struct TtlEntries {
  std::vector<TtlEntry> keys;    // of database 0
  std::vector<TtlEntry> others;  // hash fields, and keys of other databases
};

redis::Command script_on(const std::string& script, const std::vector<std::string>& keys, int database,
                         const std::optional<std::string>& argument) {
  redis::Command command = {"EVAL", script, std::to_string(keys.size())};
  command.insert(command.end(), keys.begin(), keys.end());
  command.push_back(std::to_string(database));
  if (argument) command.push_back(*argument);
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

// The keys of the workload that a recipe keeps in this key or field. If the names do not tell, it may be any.
std::vector<Key> owners_of(const TtlEntry& entry, const Rules& rules) {
  std::vector<Key> owners;
  for (std::size_t index = 0; index < rules.keys.size(); ++index) {
    const std::string& name = rules.keys[index];
    if (is_part_of(name, entry.key) || is_part_of(name, entry.field.value_or("")))
      owners.push_back(static_cast<Key>(index));
  }
  return owners;
}

// Among the many keys of the user's server, a short scan may find none of the run's.
void add_workload_keys(const Injection& injection, int node, std::vector<std::string>& keys) {
  World& world = injection.context.world;
  if (key_prefix(world).empty()) return;
  const auto add = [&](const std::string& key) {
    const bool selected = !injection.spec.key || fnmatch(injection.spec.key->c_str(), key.c_str(), 0) == 0;
    if (selected && world.fleet().node_for(key) == node) add_once(keys, key);
  };
  const Rules& rules = injection.context.rules;
  for (const Key key : injection.keys) add(rules.name(key));
  for (std::size_t key = 0; key < std::min(rules.keys.size(), enough_in_real_time); ++key)
    add(rules.keys[key]);
}

// In the order in which the fault counts through them.
Task<std::vector<std::string>> candidates_of(const Injection* injection, std::vector<int> nodes,
                                             int database) {
  World& world = injection->context.world;
  const std::size_t enough = world.simulated() ? SIZE_MAX : enough_in_real_time;
  const std::string pattern = injection->spec.key.value_or("*");
  std::vector<std::string> keys;
  for (const int node : nodes) {
    std::vector<std::string> own = co_await scan_keys(&world, node, pattern, enough, database);
    add_workload_keys(*injection, node, own);
    std::ranges::move(own, std::back_inserter(keys));
  }
  // Keys that the call under way uses come first: their loss is what it must cope with.
  const auto unused = std::stable_partition(keys.begin(), keys.end(), [&](const std::string& key) {
    return std::ranges::any_of(
        injection->keys, [&](Key used) { return is_part_of(injection->context.rules.name(used), key); });
  });
  std::reverse(keys.begin(), unused);
  // Half of the picks count from the end, where the newest of many markers tend to be.
  if (injection->variant % 2 != 0) std::ranges::reverse(keys);
  co_return keys;
}

// Of independent nodes, only one loses the key. In a cluster the selected key may be on any.
int node_of(const Fleet& fleet, const std::vector<int>& nodes, const std::string& key) {
  return fleet.clustered() ? fleet.node_for(key) : nodes.front();
}

void add_listed(const redis::Reply& listed, int database, bool backwards, TtlEntries& entries) {
  const auto first_field = std::ssize(entries.others);
  for (const redis::Reply& names : listed.elements) {
    TtlEntry entry{database, names.elements.at(0).text};
    if (names.elements.size() > 1) entry.field = names.elements[1].text;
    (database == 0 && !entry.field ? entries.keys : entries.others).push_back(std::move(entry));
  }
  // The order of a hash's fields differs from one server process to the next.
  for (auto first = entries.others.begin() + first_field; first != entries.others.end();) {
    const auto end = std::find_if(first, entries.others.end(),
                                  [&](const TtlEntry& other) { return other.key != first->key; });
    std::ranges::sort(first, end, {}, &TtlEntry::field);
    if (backwards) std::reverse(first, end);
    first = end;
  }
}

// Asking for every key's TTL would cost far more than listing them did, so it stops when the pick is covered.
Task<> find_ttls(const Injection* injection, std::vector<int> nodes, int database, TtlEntries* entries) {
  World& world = injection->context.world;
  const std::vector<std::string> keys = co_await candidates_of(injection, nodes, database);
  const std::vector<TtlEntry>& wanted = database == 0 ? entries->keys : entries->others;
  const std::string max_ttl = std::to_string(whole_ms(injection->spec.max_ttl.value_or(never)));
  for (auto next = keys.begin(); next != keys.end() && std::ssize(wanted) <= injection->variant / 2;) {
    const auto first = next;
    next += std::min(keys.end() - next, fewest_asked + (next - keys.begin()));
    for (const std::vector<std::string>& group : by_slot(world.fleet(), std::vector(first, next))) {
      redis::Command list = script_on(list_ttls, group, database, max_ttl);
      if (!world.simulated()) list.emplace_back("briefly");
      const redis::Reply listed = co_await world.control(list, node_of(world.fleet(), nodes, group.front()));
      add_listed(listed, database, injection->variant % 2 != 0, *entries);
    }
  }
}

std::string describe(const TtlEntry& entry) {
  return (entry.field ? "field " + printable(*entry.field) + " of " : "") + entry.key +
         (entry.database == 0 ? "" : " in database " + std::to_string(entry.database));
}

// Whether a client may be waiting for a keyspace notification. The user's server gets no CONFIG.
Task<bool> has_listeners(World* world, int node) {
  const std::string prefix = key_prefix(*world);
  redis::Command question = {"CONFIG", "GET", "notify-keyspace-events"};
  if (!prefix.empty()) question = {"PUBSUB", "CHANNELS", "__keyspace@*" + redis::glob_escaped(prefix) + "*"};
  const redis::Reply answer = co_await world->control(question, node);
  co_return !answer.elements.empty() && !answer.elements.back().text.empty();
}

// A deadline in the past takes effect at once, but is published as `del`. So where that could be heard, the
// victim gets one more millisecond, and really expires.
Task<bool> expire_entry(TrialContext* context, const TtlEntry* victim, int node, bool notify) {
  const auto run = [=](const char* script) {
    const std::vector<std::string> keys(1, victim->key);
    return context->world.control(
        script_on(std::string(read_ttl) + script, keys, victim->database, victim->field), node);
  };
  const redis::Reply changed = co_await run(notify ? expire_soon : expire_now);
  if (changed.integer != 1) co_return false;
  if (notify) {
    co_await context->sleep(soon);
    co_await run(look_at);
  }
  co_return true;
}

Task<> expire(Injection injection) {
  TrialContext& context = injection.context;
  Fleet& fleet = context.world.fleet();
  if (fleet.outage.closed()) co_return;
  const GateGuard no_outages(fleet.no_outages);
  const GateGuard held(*injection.passage);
  const std::vector<int> nodes = fleet.clustered() ? fleet.primaries() : victims_of(injection);
  TtlEntries entries;
  const std::vector<int> databases = co_await databases_in_use(&context.world, nodes.front());
  for (const int database : databases) co_await find_ttls(&injection, nodes, database, &entries);
  if ((entries.keys.empty() && entries.others.empty()) || context.recovering()) co_return;

  const bool other = entries.keys.empty() || (!entries.others.empty() &&
                                              context.chooser.pick(injection.label, kind_of_victim, 2) == 1);
  const std::vector<TtlEntry>& among = other ? entries.others : entries.keys;
  const TtlEntry& victim = among[static_cast<std::size_t>(injection.variant / 2) % among.size()];
  const int node = node_of(fleet, nodes, victim.key);
  const bool notify = co_await has_listeners(&context.world, node);
  injection.begin_on(owners_of(victim, context.rules),
                     describe(victim) + (fleet.size() > 1 ? " on " + fleet.name(node) : ""));
  const bool expired = co_await expire_entry(&context, &victim, node, notify);
  injection.end(!expired);
}

}  // namespace

FaultKind ttl_expiry() {
  return {
      .name = "ttl-expiry",
      .summary =
          "A key or hash field that has a TTL expires now, as by eviction or a step of the server's clock",
      .sites = {Site::between_calls, Site::request, Site::reply, Site::section},
      .effects = {.harms_holders = true, .only_expires_keys = true},
      .picks_key = true,
      .variants = picks,
      .inject = expire};
}

}  // namespace lockstep::inline faults
