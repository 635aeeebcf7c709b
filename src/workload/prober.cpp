#include "workload/prober.hpp"

#include "base/names.hpp"

namespace lockstep::inline workload {
namespace {

constexpr std::size_t most_probed_keys = 6;

}  // namespace

void Prober::suspect(Key key) {
  if (keys_.size() < most_probed_keys) add_once(keys_, key);
}

void Prober::add_first_keys() {
  const std::size_t keys = std::min(context_.rules.keys.size(), most_probed_keys);
  for (std::size_t key = 0; key < keys; ++key) suspect(static_cast<Key>(key));
}

Task<Client*> Prober::survivor() {
  Client* client = pool_.survivor();
  if (client != nullptr && pool_.outdated(*client)) co_await pool_.update(client);
  const bool outdated = client != nullptr && pool_.outdated(*client);
  co_return outdated ? nullptr : client;
}

Task<bool> Prober::probe_midway() {
  add_first_keys();
  Client* client = co_await survivor();
  if (client != nullptr) co_await probe_all(client, true, false);
  keys_.clear();
  unserved_ = false;
  co_return client != nullptr;
}

// The survivor goes first, because a fresh client's `setup` may heal what the others cannot.
Task<> Prober::probe_at_end() {
  add_first_keys();
  Client* oldest = co_await survivor();
  if (oldest != nullptr) co_await probe_all(oldest, true, false);
  Client* fresh = co_await pool_.add_client(Label());
  std::optional<Iteration> last;
  if (fresh != nullptr) {
    co_await probe_all(fresh, oldest == nullptr, true);
    last.emplace(pool_, *fresh, Label(), Iteration::Role::probe);
  }
  Iteration* prober = last ? &*last : nullptr;
  const bool settled = co_await driver_.conclude(prober);
  if (settled) co_await pool_.declare_settled();
}

// After one probe that was not served, more would only cost time.
Task<> Prober::probe_all(Client* client, bool first, bool last) {
  Iteration iteration(pool_, *client, Label(), Iteration::Role::probe);
  for (const Key key : keys_) {
    if (unserved_) break;
    if (first) co_await driver_.prepare_probe(&iteration, key);
    const Time since = context_.now();
    const std::int64_t stuck_before = pool_.stuck_calls();
    Retries retries = driver_.probe_retries(pool_);
    bool served = co_await driver_.probe(&iteration, key);
    while (!served && pool_.stuck_calls() == stuck_before) {
      const bool time_left = co_await retries.again();
      if (!time_left) break;
      served = co_await driver_.probe(&iteration, key);
    }
    // An adapter that has ended by itself says nothing about the key.
    if (client->dead && pool_.stuck_calls() == stuck_before) {
      if (last) context_.record(Process::harness, Doubt{"a process under test ended during the last probes"});
      break;
    }
    const Call probed{.items = neighbouring_keys(context_.rules, key, pool_.settings.keys_per_call)};
    context_.record(client->process, Probed{keys_of(probed), since, served});
    unserved_ = !served;
  }
}

}  // namespace lockstep::inline workload
