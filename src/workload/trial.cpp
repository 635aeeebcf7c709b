#include "workload/trial.hpp"

#include "workload/driver.hpp"
#include "workload/pacer.hpp"
#include "workload/retries.hpp"
#include "world/fleet.hpp"

namespace lockstep {
namespace {

constexpr std::size_t most_probed_keys = 6;
// In real time a seat may take more turns than a label can count.
constexpr std::int32_t most_labelled_turns = 1 << 30;

constexpr std::array drivers = {lock_driver, stock_driver, limiter_driver, register_driver, queue_driver};
static_assert(drivers.size() == names_of(Workload{}).size());

class Trial {
 public:
  Trial(Stage& stage, const Settings& settings, Subject& subject)
      : stage_(stage),
        settings_(settings),
        crew_(stage, settings, subject),
        pacer_(crew_),
        driver_(drivers.at(number(settings.rules.workload))(crew_)) {}

  Task<> play() {
    stage_.spawn(crew_.supervise());
    co_await fleet_.survey();
    const bool prepared = co_await driver_->prepare();
    if (!prepared) co_return;

    contenders_ = settings_.clients;
    for (int seat = 1; seat <= settings_.clients; ++seat) stage_.spawn(contend(seat));
    if (settings_.mode == Mode::live) {
      stage_.spawn(pacer_.run());
      co_await driver_->accompany(&turnstile_);
    }
    while (contenders_ > 0) co_await stage_.wait(contender_left_);

    stage_.begin_calm();
    while (stage_.undelivered > 0) co_await stage_.wait(stage_.drained);
    co_await pacer_.finish();
    co_await fleet_.heal();
    co_await calm_phase();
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
        client = co_await crew_.hire(label);
        if (first) pacer_.seated();
        if (client == nullptr) break;
      }
      Turn turn(crew_, *client, label, Turn::Role::contender);
      co_await turn.begin(think_share);
      if (!settings_.rate.empty() && !slot && !client->dead) slot = co_await pacer_.next_turn();
      if (client->dead) continue;

      if (turnstile_.gate.closed()) co_await stage_.pass(&turnstile_.gate);
      if (stage_.calm()) break;
      ++turnstile_.inside;
      if (crew_.outdated(*client)) co_await crew_.update(client);
      if (!crew_.outdated(*client)) {
        time(turn, std::exchange(slot, std::nullopt));
        co_await driver_->take_turn(&turn);
      }
      if (--turnstile_.inside == 0) turnstile_.emptied.notify();
      for (const Key key : turn.unsettled_keys) suspect(key);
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

  void suspect(Key key) {
    if (probed_keys_.size() < most_probed_keys && !contains(probed_keys_, key)) probed_keys_.push_back(key);
  }

  // The survivor goes first, because a fresh client's `setup` may heal what the others cannot.
  Task<> calm_phase() {
    const std::size_t keys = std::min(settings_.rules.keys.size(), most_probed_keys);
    for (std::size_t key = 0; key < keys; ++key) suspect(static_cast<Key>(key));

    Client* survivor = crew_.survivor();
    if (survivor != nullptr && crew_.outdated(*survivor)) co_await crew_.update(survivor);
    if (survivor != nullptr && crew_.outdated(*survivor)) survivor = nullptr;
    if (survivor != nullptr) co_await probe_all(survivor, true, false);
    Client* fresh = co_await crew_.hire(Label());
    std::optional<Turn> last;
    if (fresh != nullptr) {
      co_await probe_all(fresh, survivor == nullptr, true);
      last.emplace(crew_, *fresh, Label(), Turn::Role::probe);
    }
    Turn* prober = last ? &*last : nullptr;
    const bool settled = co_await driver_->conclude(prober);
    if (settled) co_await crew_.declare_settled();
  }

  // After one probe that was not served, more would only cost time.
  Task<> probe_all(Client* client, bool first, bool last) {
    Turn turn(crew_, *client, Label(), Turn::Role::probe);
    for (const Key key : probed_keys_) {
      if (unserved_) break;
      if (first) co_await driver_->prepare_probe(&turn, key);
      const Time since = stage_.now();
      const std::int64_t stuck_before = crew_.stuck_calls();
      Retries retries(crew_);
      bool served = co_await driver_->probe(&turn, key);
      while (!served && crew_.stuck_calls() == stuck_before) {
        const bool time_left = co_await retries.again();
        if (!time_left) break;
        served = co_await driver_->probe(&turn, key);
      }
      // An adapter that has ended by itself says nothing about the key.
      if (client->dead && crew_.stuck_calls() == stuck_before) {
        if (last) stage_.record(Process::harness, Doubt{"the adapter ended during the last probes"});
        break;
      }
      const Call probed{.items = neighbouring_keys(settings_.rules, key, settings_.keys_per_call)};
      stage_.record(client->process, Probed{keys_of(probed), since, served});
      unserved_ = !served;
    }
  }

  Stage& stage_;
  const Settings& settings_;
  Fleet& fleet_ = stage_.world.fleet();
  Crew crew_;
  Pacer pacer_;
  std::unique_ptr<Driver> driver_;
  Turnstile turnstile_;
  int contenders_ = 0;
  Signal contender_left_;
  std::vector<Key> probed_keys_;  // those that faults left in doubt come first
  bool unserved_ = false;
};

}  // namespace

void play_trial(Stage& stage, const Settings& settings, Subject& subject) {
  Trial trial(stage, settings, subject);
  stage.run(trial.play());
}

}  // namespace lockstep
