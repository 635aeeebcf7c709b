#include "workload/trial.hpp"

#include <fmt/format.h>

#include "workload/driver.hpp"
#include "workload/pacer.hpp"
#include "workload/prober.hpp"
#include "runtime/core/fleet.hpp"
#include "runtime/core/keyspace.hpp"
#include "workload/workload.hpp"

namespace lockstep {
namespace {

// In real time a seat may take more turns than a label can count.
constexpr std::int32_t most_labelled_turns = 1 << 30;

class Trial {
 public:
  Trial(Stage& stage, const Settings& settings, Subject& subject, Stretches* stretches)
      : stage_(stage),
        settings_(settings),
        stretches_(stretches),
        crew_(stage, settings, subject),
        pacer_(crew_, stretches),
        driver_(settings.workload->driver(crew_)) {}

  Task<> play() {
    stage_.spawn(crew_.supervise());
    co_await fleet_.survey();
    const bool prepared = co_await driver_->prepare();
    if (!prepared) co_return;

    contenders_ = settings_.clients;
    if (settings_.mode == Mode::live) stage_.spawn(pacer_.run());
    for (int seat = 1; seat <= settings_.clients; ++seat) stage_.spawn(contend(seat));
    if (stretches_ != nullptr) stage_.spawn(follow_stretches());
    if (settings_.mode == Mode::live) co_await driver_->accompany(&turnstile_);
    while (contenders_ > 0) co_await stage_.wait(contender_left_);

    stage_.begin_calm();
    while (stage_.undelivered > 0) co_await stage_.wait(stage_.drained);
    co_await pacer_.finish();
    co_await fleet_.heal();
    co_await turnstile_.stop(&stage_);
    co_await prober_.probe_at_end();
  }

  Task<> play_dry_run(int turns) {
    stage_.spawn(crew_.supervise());
    co_await fleet_.survey();
    const bool prepared = co_await driver_->prepare();
    Client* client = nullptr;
    // A call that takes long in real time is one that waits in vain, and so would the next.
    const Time deadline = stage_.world.simulated() ? never : stage_.now() + std::chrono::seconds(1);
    for (Label label{.client = 1};
         prepared && label.call < turns && crew_.stuck_calls() == 0 && stage_.now() < deadline;
         ++label.call) {
      if (client == nullptr || client->dead) client = co_await crew_.hire(label);
      if (client == nullptr) break;
      Turn turn(crew_, *client, label, Turn::Role::contender);
      co_await driver_->take_turn(&turn);
    }
    stage_.begin_calm();
    while (stage_.fixed_faults_running > 0) co_await stage_.sleep(std::chrono::milliseconds(1));
    // Each trial of `sim` begins on an empty server.
    if (stage_.world.simulated()) co_return;
    if (client != nullptr && !client->dead) client->crash();
    co_await crew_.drain();
    co_await remove_keys(&stage_.world);
  }

 private:
  bool absent(Label label, const Topic& topic) { return stage_.chooser.choose({label, topic}) != 0; }

  // Every call of a run passes through here, so what is rare stays out of coroutines of its own.
  Task<> contend(int seat) {
    Client* client = nullptr;
    std::optional<Schedule::Slot> slot;  // if the client dies before it, its replacement takes it
    const bool counted = settings_.mode == Mode::sim;
    const double think_share = driver_->think_share();
    for (Label label{.client = seat}; !stage_.calm() && !(counted && label.call == settings_.calls);
         label.call = (label.call + 1) % most_labelled_turns) {
      if (counted && absent(label, topics::leave)) break;
      if (counted && absent(label, topics::skip)) continue;
      if (client == nullptr || client->dead) {
        const bool first = client == nullptr;
        seated_.erase(seat);
        ++hiring_;
        client = co_await crew_.hire(label);
        --hiring_;
        if (client != nullptr) seated_[seat] = {client, client->tether};
        if (first) pacer_.seated();
        if (client == nullptr) break;
      }
      if (seat > 1 && pacer_.one_client.closed()) co_await stage_.pass(&pacer_.one_client);
      Turn turn(crew_, *client, label, Turn::Role::contender);
      co_await turn.begin(think_share);
      if (!settings_.rate.empty() && !slot && !client->dead) slot = co_await pacer_.next_turn();
      if (client->dead) continue;

      if (turnstile_.gate.closed()) co_await stage_.pass(&turnstile_.gate);
      if (stage_.calm()) break;
      if (client->dead) continue;
      ++turnstile_.inside;
      if (crew_.outdated(*client)) co_await crew_.update(client);
      if (!crew_.outdated(*client)) {
        time(turn, std::exchange(slot, std::nullopt));
        co_await driver_->take_turn(&turn);
      }
      if (--turnstile_.inside == 0) turnstile_.emptied.notify();
      for (const Key key : turn.unsettled_keys) prober_.suspect(key);
      if (!turn.unsettled_keys.empty() && fleet_.outage.closed())
        co_await fleet_.back_off(settings_.rules.span());
    }
    --contenders_;
    contender_left_.notify();
  }

  void time(Turn& turn, const std::optional<Schedule::Slot>& slot) {
    turn.warm_up = slot ? slot->warm_up : pacer_.warming_up();
    pacer_.count_iteration();
    if (!slot) return;
    turn.planned = slot->planned;
    pacer_.started(*slot);
  }

  Task<> follow_stretches() {
    const Duration nap = std::clamp<Duration>(settings_.rules.span() / 8, std::chrono::milliseconds(1),
                                              std::chrono::milliseconds(50));
    co_await pacer_.await_start();
    while (!stage_.calm() && !stretches_->finished()) {
      stretches_->begin_next(stage_);
      if (stretches_->needs_new_clients()) co_await replace_clients(nap);
      while (!stage_.calm() && !stretches_->over()) co_await stage_.sleep_until_calm(nap);
      if (doubt_long_leases()) stage_.begin_calm();
      // An open loop keeps its rate.
      if (stretches_->kind() != Stretches::Kind::no_fault && !stretches_->finished() &&
          settings_.rate.empty())
        co_await probe_midway(nap);
    }
  }

  // Half of them are to get a wrong clock. All are replaced, since some may share a process.
  Task<> replace_clients(Duration nap) {
    co_await turnstile_.stop(&stage_);
    for (const auto& [seat, client] : seated_) {
      if (!stage_.calm() && !client.first->dead) client.first->crash();
    }
    turnstile_.gate.open();
    const auto dead = [](const auto& entry) { return entry.second.first->dead; };
    while (!stage_.calm() && (hiring_ > 0 || std::ranges::any_of(seated_, dead)))
      co_await stage_.sleep_until_calm(nap);
    stretches_->restart_clock();
  }

  Task<> probe_midway(Duration nap) {
    const Closure no_faults(stage_.no_faults);
    // The contenders go on while the last faults run out. One that the scenario has aimed may last for long.
    const Time deadline = stage_.now() + (30 * settings_.rules.span()) + (2 * settings_.timeout);
    const auto running = [this] { return stage_.faults_running + stage_.fixed_faults_running > 0; };
    while (running() && !stage_.calm() && stage_.now() < deadline) co_await stage_.sleep_until_calm(nap);
    if (running() || stage_.calm()) co_return;
    co_await turnstile_.stop(&stage_);
    while (hiring_ > 0 || stage_.undelivered > 0) co_await stage_.sleep(nap);
    if (!stage_.calm()) co_await prober_.probe_midway();
    turnstile_.gate.open();
  }

  // Faults would prove nothing then, and every probe would wait out such a lease.
  bool doubt_long_leases() {
    const Duration lease = crew_.longest_lease();
    if (lease <= 3 * settings_.rules.span()) return false;
    stage_.record(Process::harness,
                  Doubt{fmt::format(
                      "grants last for {0}, but faults and holds are drawn for {1}, so none would outlast a "
                      "lease; set {2}.lease",
                      show_duration(std::chrono::ceil<std::chrono::milliseconds>(lease)),
                      show_duration(settings_.rules.span()), settings_.rules.schema->name)});
    return true;
  }

  Stage& stage_;
  const Settings& settings_;
  Stretches* stretches_;
  Fleet& fleet_ = stage_.world.fleet();
  Crew crew_;
  Pacer pacer_;
  std::unique_ptr<Driver> driver_;
  Prober prober_{crew_, *driver_};
  Turnstile turnstile_;
  std::map<int, std::pair<Client*, Actor::Tether>> seated_;
  int hiring_ = 0;
  int contenders_ = 0;
  Signal contender_left_;
};

}  // namespace

void play_trial(Stage& stage, const Settings& settings, Subject& subject, Stretches* stretches) {
  Trial trial(stage, settings, subject, stretches);
  stage.run(trial.play());
}

void play_dry_run(Stage& stage, const Settings& settings, Subject& subject, int turns) {
  Trial trial(stage, settings, subject, nullptr);
  stage.run(trial.play_dry_run(turns));
}

}  // namespace lockstep
