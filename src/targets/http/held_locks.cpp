#include "targets/http/held_locks.hpp"

#include "base/text.hpp"
#include "base/typed.hpp"

namespace lockstep::service {
namespace {

// Some are markers, which are never released.
constexpr std::size_t most_locks = 64;

// Of a SET with NX, and PX or EX.
std::optional<Duration> ttl_of_acquire(const proxy::Flight& flight) {
  constexpr std::size_t first_option = 3;
  constexpr std::int64_t longest = 1'000'000;
  const redis::Command& words = flight.command;
  bool exclusive = false;
  std::optional<Duration> ttl;
  for (std::size_t index = first_option; flight.name == "SET" && index < words.size(); ++index) {
    const std::string option = plain_name(words[index]);
    exclusive = exclusive || option == "nx";
    if ((option != "px" && option != "ex") || index + 1 == words.size()) continue;
    const std::int64_t amount =
        std::clamp<std::int64_t>(parse_integer(words[index + 1]).value_or(0), 0, longest);
    ttl = std::chrono::milliseconds(option == "px" ? amount : amount * 1000);
  }
  return exclusive ? ttl : std::nullopt;
}

}  // namespace

void HeldLocks::note_request(const proxy::Flight& flight) {
  static constexpr auto reads = name_list("GET", "EXISTS", "TTL", "PTTL", "WATCH");
  if (locks_.empty() || contains(reads, flight.name) || ttl_of_acquire(flight)) return;
  std::erase_if(locks_, [&](const Lock& lock) { return contains(flight.command, lock.key); });
}

void HeldLocks::note_reply(const proxy::Flight& flight, const redis::Reply& reply) {
  const std::optional<Duration> ttl = reply.text == "OK" ? ttl_of_acquire(flight) : std::nullopt;
  if (!ttl) return;
  if (locks_.size() == most_locks) locks_.pop_front();
  locks_.push_back({flight.command[1], flight.command[2], flight.node, flight.sent, *ttl});
}

std::vector<std::string> HeldLocks::expire(LockWatch& watch, proxy::BackgroundTasks& background) {
  std::vector<std::string> keys;
  for (const Lock& lock : std::exchange(locks_, {})) {
    // One that is about to expire by itself may be another's by the time that the command arrives.
    if (!watch.is_lock(lock.key) || background.world.now() > lock.taken + (lock.ttl * 7 / 8)) continue;
    if (lock.ttl >= watch.longest()) watch.longest_cut_short = true;
    add_once(keys, lock.key);
    background.spawn(expire_one(lock, &background.world));
  }
  return keys;
}

Task<> HeldLocks::expire_one(Lock lock, World* world) {
  const redis::Command get = {"GET", lock.key};
  const redis::Command expire = {"PEXPIREAT", lock.key, "1"};
  const redis::Reply holder = co_await world->control(get, lock.node);
  if (holder.text == lock.value) co_await world->control(expire, lock.node);
}

}  // namespace lockstep::service
