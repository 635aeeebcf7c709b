#pragma once

#include "runtime/proxy/relay.hpp"
#include "runtime/scheduler/scheduled_process.hpp"
#include "targets/process/target_process.hpp"
#include "targets/process/timer_slack.hpp"

namespace lockstep::adapter {

Addresses addresses_in_sim(redis::Layout layout);

// What a process has done in its init, which each fork of it must find done.
struct InitRecord {
  struct Lookup {
    int node = 0;
    redis::Command command;
    std::string reply;
  };

  std::map<std::uint64_t, std::vector<redis::Command>> setups;  // of its connections, by their serial numbers
  std::vector<Lookup> lookups;                                  // its other commands, which left no keys
};

// A process that is ready to join a trial.
struct SimLaunch {
  std::shared_ptr<scheduler::ScheduledProcess> process;
  std::optional<InitRecord> init;  // if it has answered init already
  Duration lag{};                  // of its clock behind the world's, while it is made a snapshot
  // One that has yet to get its init, for when the servers would now answer the lookups otherwise.
  std::function<SimLaunch()> afresh;
};

// A process in virtual time. It gets a step for each input and for each of its timers, and what it
// sends in that step is the doing of that input.
class SimProcess final : public TargetProcess {
 public:
  // `seed` is of its random numbers from now on.
  SimProcess(ProcessPool& its_pool, SimLaunch launch, std::uint64_t seed);

  // Outside a trial, once it is ready. Nothing if no fork could go on from here: if it has written
  // keys, has read what changes by itself, or awaits something.
  Task<std::optional<InitRecord>> record_of_init();
  void dismiss() const override;

 private:
  void give_input(std::function<void()> write, ProcessClient* cause) override;
  LinePipes& pipes() override { return process_->pipes; }
  Descriptor connect() override { return process_->connect(); }
  [[nodiscard]] std::vector<std::string> end_of_log() const override { return process_->end_of_log(); }
  [[nodiscard]] bool listening() const override { return relays_.listening(); }
  void opened(RecipeTraits& traits) override;
  void set_frozen(bool /*frozen*/) override { activity_.notify(); }
  void terminate() override;
  void set_clock(Duration offset) override { skew_ = offset; }
  void feed(const proxy::Flight* answered) override;
  void finished(const std::shared_ptr<proxy::Flight>& flight, const redis::Reply* reply) override;

  Task<> start(SimLaunch launch);
  Task<bool> finds_the_same(std::vector<InitRecord::Lookup>* lookups);
  Task<> drive();
  Task<> take_step(bool by_timer);
  void note_input(ProcessClient* cause);
  void accept_connections(const InitRecord& init = {});
  [[nodiscard]] Time next_timer() const;
  [[nodiscard]] Duration longest_pause() const;

  std::shared_ptr<scheduler::ScheduledProcess> process_;
  scheduler::WallTime origin_;  // on its clock, the world's time 0
  bool lagging_;                // so it is to become a snapshot
  std::uint64_t seed_;
  Duration skew_{};
  proxy::AddressBook addresses_;
  proxy::Relays relays_;
  InitRecord init_;  // kept outside a trial
  TimerSlack slack_;
  Signal activity_;
  bool fed_ = false;                 // it has input that it has had no step for
  ProcessClient* feeder_ = nullptr;  // whose that is, if it is one client's
  bool holds_replies_ = false;
  std::deque<std::pair<std::function<void()>, ProcessClient*>> unsent_;
};

}  // namespace lockstep::adapter
