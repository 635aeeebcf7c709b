
#include <fmt/format.h>

#include "runtime/core/fleet.hpp"
#include "runtime/core/keyspace.hpp"
#include "workload/driver.hpp"
#include "workload/pacer.hpp"
#include "workload/prober.hpp"
#include "workload/workload.hpp"

namespace lockstep::inline workload {
namespace {

// In real time a slot may take more iterations than a label can count.
constexpr std::int32_t most_labelled_iterations = 1 << 30;

class Trial {
 public:
  Trial(TrialContext& context, const Settings& settings, Target& target, Stretches* stretches,
        Verifier* verifier)
      : context_(context),
        settings_(settings),
        stretches_(stretches),
        pool_(context, settings, target, verifier),
        pacer_(pool_, stretches),
        driver_(settings.workload->driver(pool_)) {}

  Task<> run() {
    context_.spawn(pool_.supervise());
    co_await fleet_.survey();
    co_await pool_.reset();
    const bool prepared = co_await driver_->prepare();
    if (!prepared) co_return;

    contenders_ = settings_.clients;
    if (settings_.mode == Mode::live) context_.spawn(pacer_.run());
    for (int slot = 1; slot <= settings_.clients; ++slot) context_.spawn(contend(slot));
    if (stretches_ != nullptr) context_.spawn(follow_stretches());
    if (settings_.mode == Mode::live) context_.spawn(renew_rounds());
    if (settings_.mode == Mode::live) co_await driver_->run_alongside(&barrier_);
    while (contenders_ > 0) co_await context_.wait(contender_left_);

    context_.begin_recovery();
    while (context_.undelivered > 0) co_await context_.wait(context_.drained);
    co_await pacer_.finish();
    co_await fleet_.heal();
    co_await barrier_.stop(&context_);
    co_await prober_.probe_at_end();
  }

  Task<> dry_run(int iterations) {
    context_.spawn(pool_.supervise());
    co_await fleet_.survey();
    const bool prepared = co_await driver_->prepare();
    Client* client = nullptr;
    // A call that takes long in real time is one that waits in vain, and so would the next.
    const Time deadline = context_.world.simulated() ? never : context_.now() + std::chrono::seconds(1);
    for (Label label{.client = 1};
         prepared && label.call < iterations && pool_.stuck_calls() == 0 && context_.now() < deadline;
         ++label.call) {
      if (client == nullptr || client->dead) client = co_await pool_.add_client(label);
      if (client == nullptr) break;
      Iteration iteration(pool_, *client, label, Iteration::Role::contender);
      co_await driver_->take_iteration(&iteration);
    }
    context_.begin_recovery();
    while (context_.fixed_faults_running > 0) co_await context_.sleep(std::chrono::milliseconds(1));
    // Each trial of `sim` begins on an empty server.
    if (context_.world.simulated()) co_return;
    if (client != nullptr && !client->dead) client->crash();
    co_await pool_.drain();
    co_await remove_keys(&context_.world);
  }

 private:
  bool absent(Label label, const Topic& topic) { return context_.chooser.choose({label, topic}) != 0; }

  // Every call of a run passes through here, so what is rare stays out of coroutines of its own.
  Task<> contend(int slot) {
    Client* client = nullptr;
    std::optional<Schedule::Start> due;  // if the client dies before it, its replacement takes it
    const bool counted = settings_.mode == Mode::sim;
    const double think_share = driver_->think_share();
    for (Label label{.client = slot}; !context_.recovering() && !(counted && label.call == settings_.calls);
         label.call = (label.call + 1) % most_labelled_iterations) {
      if (counted && absent(label, topics::leave)) break;
      if (counted && absent(label, topics::skip)) continue;
      if (client == nullptr || client->dead) {
        const bool first = client == nullptr;
        clients_.erase(slot);
        ++starting_;
        client = co_await pool_.add_client(label);
        --starting_;
        if (client != nullptr) clients_[slot] = {client, client->keep_alive};
        if (first) pacer_.client_ready();
        if (client == nullptr) break;
      }
      if (slot > 1 && pacer_.one_client.closed()) co_await context_.pass(&pacer_.one_client);
      Iteration iteration(pool_, *client, label, Iteration::Role::contender);
      co_await iteration.begin(think_share);
      if (!settings_.rate.empty() && !due && !client->dead) due = co_await pacer_.next_iteration();
      if (client->dead) continue;

      if (barrier_.gate.closed()) co_await context_.pass(&barrier_.gate);
      if (context_.recovering()) break;
      if (client->dead) continue;
      ++barrier_.inside;
      if (pool_.outdated(*client)) co_await pool_.update(client);
      if (!pool_.outdated(*client)) {
        time(iteration, std::exchange(due, std::nullopt));
        co_await driver_->take_iteration(&iteration);
      }
      if (--barrier_.inside == 0) barrier_.emptied.notify();
      for (const Key key : iteration.unsettled_keys) prober_.suspect(key);
      if (!iteration.unsettled_keys.empty() && fleet_.outage.closed())
        co_await fleet_.back_off(settings_.rules.time_scale());
    }
    --contenders_;
    contender_left_.notify();
  }

  void time(Iteration& iteration, const std::optional<Schedule::Start>& due) {
    iteration.warm_up = due ? due->warm_up : pacer_.warming_up();
    pacer_.count_iteration();
    if (!due) return;
    iteration.planned = due->planned;
    pacer_.started(*due);
  }

  Task<> follow_stretches() {
    co_await pacer_.await_start();
    while (!context_.recovering() && !stretches_->finished()) {
      stretches_->begin_next(context_);
      if (stretches_->needs_new_clients()) co_await replace_clients();
      while (!context_.recovering() && !stretch_is_over()) co_await context_.sleep_until_recovery(interval_);
      if (doubt_long_leases()) context_.begin_recovery();
      // An open loop keeps its rate.
      if (stretches_->kind() != Stretches::Kind::no_fault && !stretches_->finished() &&
          settings_.rate.empty())
        co_await probe_midway();
    }
  }

  Task<> renew_rounds() {
    while (!context_.recovering()) {
      co_await context_.sleep_until_recovery(interval_);
      if (round_is_due()) co_await probe_midway();
    }
  }

  [[nodiscard]] bool round_is_due() const {
    return !context_.recovering() && !replacing_ && context_.now() >= next_round_ &&
           pacer_.allows_new_round() && driver_->needs_new_round();
  }

  Task<> begin_round() {
    const GateGuard no_outages(fleet_.no_outages);
    co_await fleet_.heal();
    co_await pool_.drain();
    co_await pool_.declare_settled(false);
    const Time start = context_.now();
    co_await pool_.start_afresh();
    // On a server with many keys of others, finding ours takes long.
    next_round_ = context_.now() + (4 * (context_.now() - start));
    pacer_.note_new_round();
    driver_->begin_round();
  }

  bool stretch_is_over() {
    // Or a slow command would pass for a standstill.
    if (pool_.verifying()) stretches_->postpone();
    return !pool_.verifying() && stretches_->over();
  }

  // Half of them are to get a wrong clock. All are replaced, since some may share a process.
  Task<> replace_clients() {
    // A client that starts while faults are held back for a new round would keep its right clock.
    replacing_ = true;
    co_await context_.pass(&context_.no_faults);
    co_await barrier_.stop(&context_);
    for (const auto& [slot, client] : clients_) {
      if (!context_.recovering() && !client.first->dead) client.first->crash();
    }
    barrier_.gate.open();
    const auto dead = [](const auto& entry) { return entry.second.first->dead; };
    while (!context_.recovering() && (starting_ > 0 || std::ranges::any_of(clients_, dead)))
      co_await context_.sleep_until_recovery(interval_);
    stretches_->restart_clock();
    replacing_ = false;
  }

  Task<> probe_midway() {
    const GateGuard no_faults(context_.no_faults);
    // The contenders go on while the last faults run out. One that the scenario has placed itself may last
    // for long.
    const Time deadline = context_.now() + (30 * settings_.rules.time_scale()) + (2 * settings_.timeout);
    const auto running = [this] { return context_.faults_running + context_.fixed_faults_running > 0; };
    while (running() && !context_.recovering() && context_.now() < deadline)
      co_await context_.sleep_until_recovery(interval_);
    if (running() || context_.recovering()) co_return;
    co_await barrier_.stop(&context_);
    while (starting_ > 0 || context_.undelivered > 0) co_await context_.sleep(interval_);
    bool probed = false;
    if (!context_.recovering()) probed = co_await prober_.probe_midway();
    if (probed && round_is_due()) co_await begin_round();
    barrier_.gate.open();
  }

  // Faults would prove nothing then, and every probe would wait out such a lease.
  bool doubt_long_leases() {
    const Duration lease = pool_.longest_lease();
    if (lease <= 3 * settings_.rules.time_scale()) return false;
    context_.record(
        Process::harness,
        Doubt{fmt::format(
            "grants last for {0}, but faults and holds are drawn for {1}, so none would outlast a "
            "lease; set {2}.lease",
            show_duration(std::chrono::ceil<std::chrono::milliseconds>(lease)),
            show_duration(settings_.rules.time_scale()), settings_.rules.schema->name)});
    return true;
  }

  TrialContext& context_;
  const Settings& settings_;
  Stretches* stretches_;
  Duration interval_ =
      std::clamp<Duration>(settings_.rules.time_scale() / 8, std::chrono::milliseconds(1),
                           std::chrono::milliseconds(50));  // between two looks, in real time
  Fleet& fleet_ = context_.world.fleet();
  ClientPool pool_;
  Pacer pacer_;
  std::unique_ptr<Driver> driver_;
  Prober prober_{pool_, *driver_};
  Barrier barrier_;
  std::map<int, std::pair<Client*, Actor::KeepAlive>> clients_;
  Time next_round_{};
  bool replacing_ = false;
  int starting_ = 0;
  int contenders_ = 0;
  Signal contender_left_;
};

}  // namespace

void drive_trial(TrialContext& context, const Settings& settings, Target& target, Stretches* stretches,
                 Verifier* verifier) {
  Trial trial(context, settings, target, stretches, verifier);
  context.run(trial.run());
}

void drive_dry_run(TrialContext& context, const Settings& settings, Target& target, int iterations) {
  Trial trial(context, settings, target, nullptr, nullptr);
  context.run(trial.dry_run(iterations));
}

}  // namespace lockstep::inline workload
