#include "targets/http/lock_watch.hpp"

#include "targets/process/command_patterns.hpp"

namespace lockstep::service {
namespace {

using namespace std::chrono_literals;

constexpr int most_commands = 200;

// A key that lives longer is more likely an entry of a cache, and nobody would wait for it in real time.
Duration longest_lock(const World& world) { return world.simulated() ? 10min : 1min; }

}  // namespace

void LockWatch::observe(const Exchange& exchange, proxy::BackgroundTasks& background) {
  const bool to_declared_server = exchange.words.size() > 1 && exchange.words[1].starts_with('#');
  if (commands_ == most_commands || exchange.background || to_declared_server) return;
  ++commands_;
  const std::string_view key = adapter::first_key(exchange.words);
  if (!key.empty())
    background.spawn(look_at(std::string(key), std::max(exchange.node - 1, 0), background.context));
}

bool LockWatch::is_lock(std::string_view key) const {
  return patterns_.contains(adapter::without_numbers(key));
}

Task<> LockWatch::look_at(std::string key, int node, TrialContext* context) {
  constexpr std::int64_t no_such_key = -2;
  const redis::Command question = {"PTTL", key};
  const redis::Reply left = co_await context->world.control(question, node);
  if (left.type != redis::Reply::Type::integer) co_return;
  const Duration length = std::chrono::milliseconds(std::min(left.integer, whole_ms(24h)));
  if (length > 0s && length <= longest_lock(context->world)) {
    Lease& lease = leases_[key];
    lease = {std::max(lease.length, length), context->now() + length};
  }
  const auto known = leases_.find(key);
  if (left.integer != no_such_key || known == leases_.end()) co_return;
  if (context->now() + (known->second.length / 8) < known->second.end) {
    context->own_lock = longest_ = std::max(longest_, known->second.length);
    patterns_.insert(adapter::without_numbers(key));
  }
  leases_.erase(known);
}

}  // namespace lockstep::service
