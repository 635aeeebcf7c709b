#include "workload/client_pool.hpp"

#include <cassert>

#include <fmt/format.h>

#include "runtime/core/fleet.hpp"
#include "runtime/core/keyspace.hpp"
#include "workload/verifier.hpp"

namespace lockstep::inline workload {
namespace {

using namespace std::chrono_literals;

constexpr Topic dice{"dice", Nature::input};
constexpr std::size_t most_past_calls = 200'000;

}  // namespace

ClientPool::ClientPool(TrialContext& its_context, const Settings& its_settings, Target& target,
                       Verifier* verifier)
    : context(its_context),
      settings(its_settings),
      key_picker(settings.key_choice, static_cast<int>(settings.rules.keys.size())),
      target_(target),
      verifier_(verifier) {}

Client* ClientPool::make_client(Process process, Label label) {
  // By slot and iteration, not by number, so that another client's crash leaves this one's seed alone.
  const int roll = label.client == 0 ? 0 : context.chooser.pick(label, dice, 1 << 30);
  const auto identity = static_cast<std::uint64_t>(label.client == 0 ? -number(process) : label.client);
  const std::uint64_t seed =
      mix(mix(identity, static_cast<std::uint64_t>(label.call)), static_cast<std::uint64_t>(roll));
  auto client = target_.make_client(context, {process, seed, settings.options, settings.prefix, label.client,
                                              context.world.fleet().size()});
  client->round = round_;
  Client* made = clients_[process] = client.get();
  context.adopt(std::move(client));
  return made;
}

Task<Client*> ClientPool::add_client(Label label) {
  // Once for as many new clients as there are slots, so that filling them all is not quadratic.
  if (processes_ % settings.clients == 0) {
    std::erase_if(clients_, [](const auto& entry) { return entry.second->dead; });
    context.free_crashed();
  }
  Client* client = make_client(Process{++processes_}, label);
  if (label.client != 0) {
    context.reach(
        {.site = Site::birth, .label = label, .actor = *client, .passage = std::make_shared<Gate>()});
    slowest_clock_ = std::min(slowest_clock_, client->clock_offset);
    fastest_clock_ = std::max(fastest_clock_, client->clock_offset);
  }
  return set_up(client, label);
}

Task<Client*> ClientPool::admin() {
  if (!admin_) admin_ = co_await set_up(make_client(Process::harness, Label()), Label());
  co_return *admin_;
}

Task<bool> ClientPool::run_setup(Client* client, Label label) {
  if (!traits().has(Op::setup)) co_return true;
  const GateGuard no_outages(context.world.fleet().no_outages);
  co_await context.world.fleet().heal();
  Request request{.call = {.op = Op::setup}, .label = label, .fault_free = true};
  const Complete result = co_await perform(client, std::move(request));
  co_return result.outcome == Outcome::ok;
}

Task<Client*> ClientPool::set_up(Client* client, Label label) {
  const Actor::KeepAlive kept = client->keep_alive;  // NOLINT(performance-unnecessary-copy-initialization)
  co_await client->await_start();
  // One whose process died meanwhile is replaced like any other.
  bool done = co_await run_setup(client, label);
  // A service's client outlives a fault on the instance, which another client may have drawn.
  constexpr int most_attempts = 20;
  for (int attempt = 1; !done && !client->dead && traits().is_service && attempt < most_attempts; ++attempt)
    done = co_await run_setup(client, label);
  const bool ready = done || client->dead;
  if (!ready) clients_.erase(client->process);
  co_return ready ? client : nullptr;
}

Task<> ClientPool::update(Client* client) {
  client->forget();
  const bool ready = co_await run_setup(client, Label());
  if (ready) client->round = round_;
}

Task<> ClientPool::start_afresh() {
  std::vector<std::pair<Client*, Actor::KeepAlive>> living;
  for (const auto& [process, client] : clients_) {
    if (!client->dead) living.emplace_back(client, client->keep_alive);
  }
  // First, so that no background task writes after the keys are gone.
  for (const auto& entry : living) entry.first->forget();
  co_await drain();
  co_await remove_keys(&context.world);
  context.store.delete_rows();
  co_await reset();
  begin_round();
  for (const auto& entry : living) co_await update(entry.first);
}

Client* ClientPool::survivor() const {
  for (const auto& [process, client] : clients_) {
    if (!client->dead && process != Process::harness) return client;
  }
  return nullptr;
}

Task<Complete> ClientPool::perform(Client* client, Request request) {
  request.call.id = begin_call();
  Complete result = co_await client->perform(std::move(request));
  end_call(*client, result);
  co_return result;
}

void ClientPool::end_call(const Client& client, const Complete& result) {
  assert(calls_ended_ < calls_begun_);
  ++calls_ended_;
  if (result.outcome != Outcome::info && result.call.op != Op::setup) ++answered_calls_;
  if (result.cause == Cause::stuck) ++stuck_calls_;
  if (result.lease && *result.lease <= longest_finite_lease)
    longest_lease_ = std::max(longest_lease_, result.started + *result.lease - context.now());
  context.overdue = stuck_calls_ > 0;
  if (has_verify_function_ && !result.call.items.empty() && past_.size() <= most_past_calls) {
    past_.push_back({client.process, context.now(), result});
  }
}

const std::shared_ptr<Gate>& ClientPool::unused_passage() {
  if (passage_.use_count() != 1 || passage_->closed()) passage_ = std::make_shared<Gate>();
  return passage_;
}

// In `live` an adapter has no dry run, so only its grants tell that its leases are short.
Duration ClientPool::lease() const {
  const Duration time_scale = settings.rules.time_scale();
  const bool shorter = longest_lease_ > Duration::zero() && longest_lease_ < time_scale * 3 / 4;
  return shorter && !context.world.simulated() ? longest_lease_ : time_scale;
}

Duration ClientPool::settle() const {
  const Rules& rules = settings.rules;
  // A recipe may promise less than the TTL that it sets.
  const Duration life = std::max({rules.time_scale(), longest_lease_, context.own_lock,
                                  rules.lease > Duration::zero() ? rules.ttl : Duration()});
  const Duration tick = rules.schema->clock_tick == nullptr ? Duration() : rules[*rules.schema->clock_tick];
  return settings.settle.value_or(2 * (life + tick) + (fastest_clock_ - slowest_clock_));
}

// Generous, because calling a slow call stuck would be a false alarm, and virtual time is free for a recipe.
Duration ClientPool::patience() const {
  const Duration longest_wait = settings.rules.wait + std::max(settle(), 2 * settings.rules.time_scale()) +
                                settings.timeout + settings.hold.value_or(0s) + settings.think.value_or(0s) +
                                context.longest_fault;
  const int spare_time_scales = traits().is_adapter ? 8 : 50;
  return 2 * longest_wait +
         (context.world.simulated() ? spare_time_scales * settings.rules.time_scale() : Duration(2s));
}

Task<> ClientPool::supervise() {
  // In several sleeps, so that one stall of the machine cannot use the patience up.
  constexpr int sleeps = 8;
  for (int idle_sleeps = 0;;) {
    const std::int64_t ended = calls_ended_;
    co_await context.sleep(patience() / sleeps);
    idle_sleeps = calls_ended_ == ended && calls_begun_ > ended ? idle_sleeps + 1 : 0;
    context.overdue = context.overdue || idle_sleeps >= sleeps / 2;
    if (idle_sleeps < sleeps) continue;
    idle_sleeps = 0;
    if (!context.recovering()) {
      context.begin_recovery();
      continue;
    }
    for (const auto& [process, client] : clients_) client->give_up();
  }
}

Task<> ClientPool::drain() {
  const Time deadline = context.now() + settle();
  while (context.lingering > 0 && context.now() < deadline) co_await context.wait(context.drained, deadline);
  while (context.undelivered > 0) co_await context.wait(context.drained);
}

Task<> ClientPool::declare_settled(bool last_round) {
  context.record(Process::harness, PhaseChange{Phase::settled});
  bool called = true;
  if (has_verify_function_) called = co_await call_verify_function();
  // Or the command's success would hide that the function never ran.
  if (!called || verifier_ == nullptr || !(last_round || verifier_->due())) co_return;
  const GateGuard no_faults(context.no_faults);
  const GateGuard busy(verifying_);
  co_await await_paused_clients();
  // It has a timeout of its own, so `supervise` is not to wait for it.
  ++calls_ended_;
  co_await verifier_->verify(begin_call());
}

Task<> ClientPool::reset() {
  if (verifier_ == nullptr) co_return;
  const GateGuard no_faults(context.no_faults);
  const GateGuard busy(verifying_);
  co_await verifier_->begin_round();
}

// A process that is paused may hold a lock of the database at which the command looks.
Task<> ClientPool::await_paused_clients() {
  const Time deadline = context.now() + patience();
  const auto paused = [](const auto& entry) { return !entry.second->dead && entry.second->running.closed(); };
  while (std::ranges::any_of(clients_, paused) && context.now() < deadline)
    co_await context.sleep(settings.rules.time_scale() / 16);
}

Task<bool> ClientPool::call_verify_function() {
  const std::vector<PastCall> past = std::exchange(past_, std::vector<PastCall>());
  if (past.size() > most_past_calls) {
    const Call call{.id = begin_call(), .op = Op::verify};
    const Time started = context.record(Process::harness, Invoke{call});
    const std::string why =
        fmt::format("`verify` can be shown at most {} calls; shorten the run", most_past_calls);
    context.record(Process::harness,
                   Complete{call, started, Outcome::info, Cause::cancel, false, {}, {}, {}, why});
    ++calls_ended_;
    co_return true;
  }
  Client* client = co_await admin();
  if (client != nullptr) {
    Request request{.call = {.op = Op::verify}, .fault_free = true, .past = &past};
    co_await perform(client, std::move(request));
  }
  co_return client != nullptr;
}

}  // namespace lockstep::inline workload
