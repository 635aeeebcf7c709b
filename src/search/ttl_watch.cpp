#include "search/ttl_watch.hpp"

#include "base/text.hpp"
#include "redis/protocol/command_effects.hpp"
#include "redis/transport/slots.hpp"

namespace lockstep::search {

void TtlWatch::feed(const Event& event) {
  const std::size_t index = events_++;
  const auto* invoke = event.as<Invoke>();
  if (invoke != nullptr && invoke->call.op->hold == OpSpec::Hold::closes) releases_.insert(invoke->call.id);
  const auto* exchange = event.as<Exchange>();
  if (exchange == nullptr && event.as<FaultEnd>() == nullptr) return;
  const Time now = std::chrono::floor<std::chrono::milliseconds>(event.time);
  if (exchange != nullptr && !exchange->reply.starts_with("NOSCRIPT") && exchange->reply != "QUEUED") {
    const std::string remark = remark_on(*exchange, now);
    if (!remark.empty() && redis::effect_of(exchange->words) == redis::Effect::script)
      remarks[index] = remark;
  }
  // A script or a fault may renew or delete any key, which then does not expire when it was to.
  // An expired one is remembered until a command names it, unless it is back.
  for (const auto& [key, expiry] : std::map(expiries_)) {
    if (expiry < never && !look_at(key, now) && expiry < now) expiries_[key] = expiry;
  }
}

std::string TtlWatch::remark_on(const Exchange& exchange, Time now) {
  const std::string* name = redis::routing_key(exchange.words);
  if (name == nullptr) return "";
  const NodeKey key(std::max(exchange.node - 1, 0), *name);
  const auto before = expiries_.extract(key);
  const std::optional<Time> expiry = look_at(key, now);
  std::vector<std::string> told;
  if (before && before.mapped() < now) told.push_back("the key expired at " + show_time(before.mapped()));
  if (expiry && (!before || before.mapped() != *expiry))
    told.push_back(*expiry == never ? "no TTL" : "TTL now " + show_duration(*expiry - now));
  // A release is meant to remove it.
  if (!expiry && told.empty() && before && before.mapped() < never && !releases_.contains(exchange.call))
    told.emplace_back(key_removed);
  return joined(told, "; ");
}

std::optional<Time> TtlWatch::look_at(const NodeKey& key, Time now) {
  expiries_.erase(key);
  const std::optional<Duration> ttl = world_.ttl_of(key.second, key.first);
  if (!ttl) return std::nullopt;
  return expiries_[key] = *ttl == never ? never : now + *ttl;
}

}  // namespace lockstep::search
