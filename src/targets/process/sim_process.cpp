#include "targets/process/sim_process.hpp"

#include <fmt/format.h>

#include "history/event.hpp"
#include "redis/protocol/commands.hpp"
#include "runtime/core/fleet.hpp"

namespace lockstep::adapter {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_start = 60s;

// Its effect would stay behind on the harness's own connection.
bool needs_own_connection(const redis::Command& command) {
  const std::string name = redis::command_name(command);
  return name == "MULTI" || name == "WATCH" || name.ends_with("SUBSCRIBE") || redis::block_time(command);
}

}  // namespace

Addresses addresses_in_sim(redis::Layout layout) {
  Addresses addresses{layout.topology};
  for (int node = 0; node < layout.nodes; ++node)
    addresses.nodes.push_back(fmt::format("redis://127.0.0.1:{}", SCHEDULER_FIRST_PORT + node));
  return addresses;
}

SimProcess::SimProcess(ProcessPool& its_pool, SimLaunch launch, std::uint64_t seed)
    : TargetProcess(its_pool),
      process_(std::move(launch.process)),
      origin_(std::chrono::milliseconds(background_.world.epoch_ms()) - launch.lag),
      lagging_(launch.lag != Duration()),
      seed_(seed),
      slack_(rules().time_scale()) {
  const Fleet& fleet = background_.world.fleet();
  for (int node = 0; node < fleet.size(); ++node) addresses_.add({}, SCHEDULER_FIRST_PORT + node);
  background_.spawn(start(std::move(launch)));
}

Task<> SimProcess::start(SimLaunch launch) {
  const Actor::KeepAlive kept = keep_alive();
  // Its clock is skewed at birth, before it runs.
  co_await background_.sleep(0s);
  co_await background_.world.fleet().heal();
  if (state() == State::gone) co_return;
  if (launch.init) {
    const bool valid = co_await finds_the_same(&launch.init->lookups);
    if (!valid) process_ = std::exchange(launch, {}).afresh().process;
  }
  accept_connections(launch.init.value_or(InitRecord()));
  if (launch.init) become_ready();
  if (!launch.init) protocol->open(addresses_in_sim(pool.init_options.layout));
  co_await drive();
}

// It leaves the replies that it got in the lookups.
Task<bool> SimProcess::finds_the_same(std::vector<InitRecord::Lookup>* lookups) {
  bool same = true;
  for (InitRecord::Lookup& lookup : *lookups) {
    const std::string reply = redis::show(co_await background_.world.control(lookup.command, lookup.node));
    same = std::exchange(lookup.reply, reply) == reply && same;
  }
  co_return same;
}

Task<> SimProcess::drive() {
  World& world = background_.world;
  const Time start_limit = world.now() + std::max(longest_start, pool.init_options.timeout);
  // The timers of a snapshot fell due while it stood still.
  for (note_input(nullptr); state() != State::gone;) {
    if (running.closed()) {
      co_await background_.wait(activity_);
    } else if (fed_ || !unsent_.empty()) {
      co_await take_step(false);
    } else if (state() == State::starting && world.now() >= start_limit) {
      fail_to_start(protocol->unready(std::max(longest_start, pool.init_options.timeout)));
    } else {
      const bool unslowed = std::ranges::any_of(members, [&](const ProcessClient* member) {
        const ProcessClient::Job& job = member->job;
        const TrialContext& context = *background_.context;
        return (context.full_speed && !context.overdue) || (job.running && job.fault_free && job.call->wait);
      });
      auto [earliest, latest] = slack_.window(next_timer(), world.now(), unslowed ? 0s : longest_pause());
      if (pool.punctual || unslowed) latest = earliest;
      if (state() == State::starting) latest = std::min(latest, start_limit);
      co_await LazyWait(world.scheduler, earliest, latest, &activity_);
      if (world.now() >= earliest && !fed_ && !running.closed() && state() != State::gone)
        co_await take_step(true);
    }
  }
}

Task<> SimProcess::take_step(bool by_timer) {
  const Time now = background_.world.now();
  if (!fed_ && !by_timer) {
    unsent_.front().first();
    note_input(unsent_.front().second);
    unsent_.pop_front();
    slack_.note_request(now);
  }
  const Time timer = by_timer ? std::min(next_timer(), now) : now;
  const GateGuard busy(attentive);
  if (std::exchange(fed_, false) && std::exchange(holds_replies_, false)) attentive.open();
  cause_ = std::exchange(feeder_, nullptr);
  const std::int64_t commands_before = commands;
  if (!process_->ending())
    process_->run({origin_ + now, skew_, std::exchange(seed_, 0), state() == State::starting});
  accept_connections();
  background_.world.look_at_descriptors();
  // The relays read its commands first.
  co_await background_.sleep(0s);
  cause_ = nullptr;
  const bool acted = commands > commands_before;
  if (by_timer && acted && background_.context != nullptr)
    background_.context->skipped_steps += slack_.polls_skipped(now, timer);
  if (by_timer) slack_.note_timer(now, timer, acted);
  if (!by_timer) slack_.note_input(now);
  for (ProcessClient* member : members) {
    member->job.pace.slowed += now - timer;
    // A poll is slowed by its timer, and only a loop without one by its commands.
    if (by_timer && acted) member->job.pace.steps = 0;
  }
  while (state() != State::gone && process_->pipes.pump()) protocol->take_output(process_->pipes);
  if (state() == State::gone) co_return;
  if (process_->ending() || (process_->pipes.closed_by_child() && !pool.init_options.service))
    died(process_->ending().value_or("closed its standard output"));
}

void SimProcess::give_input(std::function<void()> write, ProcessClient* cause) {
  unsent_.emplace_back(std::move(write), cause);
  activity_.notify();
}

void SimProcess::feed(const proxy::Flight* answered) {
  note_input(answered == nullptr ? nullptr : static_cast<ProcessClient*>(answered->actor));
  // One input for each step, or it would be unknown whose the next command is. A frozen process must find its
  // replies waiting when it wakes, or it would time out.
  if (members.size() > 1 && !running.closed() && !std::exchange(holds_replies_, true)) attentive.close();
}

void SimProcess::note_input(ProcessClient* cause) {
  feeder_ = fed_ && feeder_ != cause ? nullptr : cause;
  fed_ = true;
  activity_.notify();
}

void SimProcess::accept_connections(const InitRecord& init) {
  for (auto& [node, serial, socket] : process_->take_connections()) {
    if (node >= background_.world.fleet().size())
      throw scheduler::Unschedulable(fmt::format("connects to 127.0.0.1:{}", SCHEDULER_FIRST_PORT + node));
    const auto relay =
        std::make_shared<proxy::Relay>(background_, *this, std::move(socket), proxy::Route{node}, addresses_);
    relays_.add(serial, relay, *this);
    const auto setup = init.setups.find(serial);
    relay->start(setup == init.setups.end() ? std::vector<redis::Command>() : setup->second);
  }
}

void SimProcess::finished(const std::shared_ptr<proxy::Flight>& flight, const redis::Reply* reply) {
  Traffic::finished(flight, reply);
  if (background_.context != nullptr || reply == nullptr) return;
  if (!is_housekeeping(flight->name)) init_.lookups.push_back({flight->node, flight->command});
  if (!redis::configures_connection(flight->name) || flight->name == "AUTH" || reply->is_error()) return;
  for (const auto& [serial, relay] : relays_.by_serial) {
    if (relay.lock() == flight->connection.lock()) init_.setups[serial].push_back(flight->command);
  }
}

Task<std::optional<InitRecord>> SimProcess::record_of_init() {
  static const redis::Command keys_by_database = {"INFO", "keyspace"};
  const auto busy = [](const auto& entry) {
    const auto relay = entry.second.lock();
    return relay && !relay->idle();
  };
  const auto selects = [](const auto& entry) {
    return std::ranges::any_of(entry.second, [](const redis::Command& command) {
      return redis::command_name(command) == "SELECT" && command.back() != "0";
    });
  };
  if (fed_ || attentive.closed() || state() != State::ready || std::ranges::any_of(relays_.by_serial, busy) ||
      std::ranges::any_of(init_.lookups, needs_own_connection, &InitRecord::Lookup::command) ||
      (!init_.lookups.empty() && std::ranges::any_of(init_.setups, selects)))
    co_return std::nullopt;
  for (int node = 0; node < background_.world.fleet().size(); ++node) {
    const redis::Reply keys = co_await background_.world.control(keys_by_database, node);
    if (keys.text.find("keys=") != std::string::npos) co_return std::nullopt;
  }
  // No timer of the process may fire meanwhile.
  const GateGuard frozen(running);
  co_await finds_the_same(&init_.lookups);
  co_await background_.sleep(1s);
  const bool steady = co_await finds_the_same(&init_.lookups);
  co_return steady ? std::optional(init_) : std::nullopt;
}

void SimProcess::opened(RecipeTraits& traits) { traits.forks = process_->can_fork(); }

// What it has locked in the scratch folder must come free at a moment that repeats.
void SimProcess::dismiss() const {
  if (!pool.init_options.scratch || lagging_) return;
  process_->kill();
  process_->await_end();
}

void SimProcess::terminate() {
  relays_.cut();
  dismiss();
  process_->kill();
  activity_.notify();
}

Time SimProcess::next_timer() const {
  return process_->next_timer() >= never ? never : process_->next_timer() - origin_;
}

Duration SimProcess::longest_pause() const {
  const ProcessClient::Job* only_job = nullptr;
  for (const ProcessClient* member : members) {
    const ProcessClient::Job& job = member->job;
    if (!job.running) continue;
    if (background_.context->overdue) return rules().time_scale() / 4;
    // One that counts its tries, and not the time, must get through them before it is taken to hang.
    if (job.pace.slowed > std::max(job.call->wait.value_or(0s), rules().time_scale())) return 0s;
    if (members.size() == 1) only_job = &job;
  }
  // While its only client acquires or releases, the process has no lease to renew.
  const bool may_hold = only_job == nullptr || (only_job->call->op->hold != OpSpec::Hold::opens &&
                                                only_job->call->op->hold != OpSpec::Hold::closes);
  return may_hold ? rules().time_scale() / 64 : std::min(rules().time_scale() / 16, rules().grant_within / 4);
}

}  // namespace lockstep::adapter
