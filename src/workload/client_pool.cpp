#include "workload/client_pool.hpp"

#include <fmt/format.h>

#include "runtime/core/fleet.hpp"

namespace lockstep {
namespace {

using namespace std::chrono_literals;

constexpr Topic dice{"dice", Nature::input};
constexpr std::size_t most_past_calls = 200'000;

}  // namespace

Crew::Crew(Stage& its_stage, const Settings& its_settings, Subject& subject)
    : stage(its_stage),
      settings(its_settings),
      key_picker(settings.key_choice, static_cast<int>(settings.rules.keys.size())),
      subject_(subject) {}

Client* Crew::make_client(Process process, Label label) {
  // By seat and turn, not by number, so that another client's crash leaves this one's dice alone.
  const int roll = label.client == 0 ? 0 : stage.chooser.pick(label, dice, 1 << 30);
  const auto identity = static_cast<std::uint64_t>(label.client == 0 ? -number(process) : label.client);
  const std::uint64_t seed =
      mix(mix(identity, static_cast<std::uint64_t>(label.call)), static_cast<std::uint64_t>(roll));
  auto client = subject_.make_client(stage, {process, seed, settings.options, settings.prefix,
                                             label.client, stage.world.fleet().size()});
  client->wave = wave_;
  Client* made = clients_[process] = client.get();
  stage.adopt(std::move(client));
  return made;
}

Task<Client*> Crew::hire(Label label) {
  // Once for as many hires as there are seats, so that seating them all is not quadratic.
  if (processes_ % settings.clients == 0) {
    std::erase_if(clients_, [](const auto& entry) { return entry.second->dead; });
    stage.bury();
  }
  Client* client = make_client(Process{++processes_}, label);
  if (label.client != 0) {
    stage.reach({.site = Site::birth, .label = label, .actor = *client, .passage = std::make_shared<Gate>()});
    slowest_clock_ = std::min(slowest_clock_, client->clock_offset);
    fastest_clock_ = std::max(fastest_clock_, client->clock_offset);
  }
  return set_up(client, label);
}

Task<Client*> Crew::steward() {
  if (!steward_) steward_ = co_await set_up(make_client(Process::harness, Label()), Label());
  co_return *steward_;
}

Task<bool> Crew::run_setup(Client* client, Label label) {
  if (!traits().has(Op::setup)) co_return true;
  const Closure truce(stage.world.fleet().truce);
  co_await stage.world.fleet().heal();
  Request request{.call = {.op = Op::setup}, .label = label, .sheltered = true};
  const Complete result = co_await perform(client, std::move(request));
  co_return result.outcome == Outcome::ok;
}

Task<Client*> Crew::set_up(Client* client, Label label) {
  const Actor::Tether kept = client->tether;  // NOLINT(performance-unnecessary-copy-initialization)
  co_await client->arrive();
  // One whose process died meanwhile is replaced like any other.
  const bool done = co_await run_setup(client, label);
  const bool ready = done || client->dead;
  if (!ready) clients_.erase(client->process);
  co_return ready ? client : nullptr;
}

Task<> Crew::update(Client* client) {
  client->forget();
  const bool ready = co_await run_setup(client, Label());
  if (ready) client->wave = wave_;
}

Client* Crew::survivor() const {
  for (const auto& [process, client] : clients_) {
    if (!client->dead && process != Process::harness) return client;
  }
  return nullptr;
}

Task<Complete> Crew::perform(Client* client, Request request) {
  request.call.id = begin_call();
  Complete result = co_await client->perform(std::move(request));
  end_call(*client, result);
  co_return result;
}

void Crew::end_call(const Client& client, const Complete& result) {
  ++calls_ended_;
  if (result.outcome != Outcome::info && result.call.op != Op::setup) ++answered_calls_;
  if (result.cause == Cause::stuck) ++stuck_calls_;
  if (result.lease && *result.lease <= longest_finite_lease)
    longest_lease_ = std::max(longest_lease_, result.started + *result.lease - stage.now());
  stage.overdue = stuck_calls_ > 0;
  if (settings.rules.verifies && !result.call.items.empty() && past_.size() <= most_past_calls) {
    past_.push_back({client.process, stage.now(), result});
  }
}

const std::shared_ptr<Gate>& Crew::unused_passage() {
  if (passage_.use_count() != 1 || passage_->closed()) passage_ = std::make_shared<Gate>();
  return passage_;
}

// In `live` an adapter has no dry run, so only its grants tell that its leases are short.
Duration Crew::lease() const {
  const Duration span = settings.rules.span();
  const bool shorter = longest_lease_ > Duration::zero() && longest_lease_ < span * 3 / 4;
  return shorter && !stage.world.simulated() ? longest_lease_ : span;
}

Duration Crew::settle() const {
  const Rules& rules = settings.rules;
  // A recipe may promise less than the TTL that it sets.
  const Duration life =
      std::max({rules.span(), longest_lease_, rules.lease > Duration::zero() ? rules.ttl : Duration()});
  const Duration tick = rules.schema->clock_tick == nullptr ? Duration() : rules[*rules.schema->clock_tick];
 return settings.settle.value_or(2 * (life + tick) + (fastest_clock_ - slowest_clock_));
}

// Generous, because calling a slow call stuck would be a false alarm, and virtual time is free for a recipe.
Duration Crew::patience() const {
  const Duration longest_wait = settings.rules.wait + std::max(settle(), 2 * settings.rules.span()) +
                                settings.timeout + settings.hold.value_or(0s) + settings.think.value_or(0s) +
                                stage.longest_fault;
  const int spare_spans = traits().is_adapter ? 8 : 50;
  return 2 * longest_wait + (stage.world.simulated() ? spare_spans * settings.rules.span() : Duration(2s));
}

Task<> Crew::supervise() {
  // In several naps, so that one stall of the machine cannot use the patience up.
  constexpr int naps = 8;
  for (int idle_naps = 0;;) {
    const std::int64_t ended = calls_ended_;
    co_await stage.sleep(patience() / naps);
    idle_naps = calls_ended_ == ended && calls_begun_ > ended ? idle_naps + 1 : 0;
    stage.overdue = stage.overdue || idle_naps >= naps / 2;
    if (idle_naps < naps) continue;
    idle_naps = 0;
    if (!stage.calm()) {
      stage.begin_calm();
      continue;
    }
    for (const auto& [process, client] : clients_) client->give_up();
  }
}

Task<> Crew::drain() {
  const Time deadline = stage.now() + settle();
  while (stage.lingering > 0 && stage.now() < deadline) co_await stage.wait(stage.drained, deadline);
  while (stage.undelivered > 0) co_await stage.wait(stage.drained);
}

Task<> Crew::declare_settled() {
  stage.record(Process::harness, PhaseChange{Phase::settled});
  if (!settings.rules.verifies) co_return;
  const std::vector<PastCall> past = std::exchange(past_, std::vector<PastCall>());
  if (past.size() > most_past_calls) {
    const Call call{.id = begin_call(), .op = Op::verify};
    const Time started = stage.record(Process::harness, Invoke{call});
    const std::string why =
        fmt::format("`verify` can be shown at most {} calls; shorten the run", most_past_calls);
    stage.record(Process::harness,
                 Complete{call, started, Outcome::info, Cause::cancel, false, {}, {}, {}, why});
    ++calls_ended_;
    co_return;
  }
  Client* client = co_await steward();
  if (client != nullptr) {
    Request request{.call = {.op = Op::verify}, .sheltered = true, .past = &past};
    co_await perform(client, std::move(request));
  }
}

}  // namespace lockstep
