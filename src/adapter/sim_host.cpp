#include "adapter/sim_host.hpp"

#include <fmt/format.h>

#include "history/housekeeping.hpp"
#include "redis/commands.hpp"
#include "world/fleet.hpp"

namespace lockstep::adapter {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_start = 60s;
constexpr std::size_t most_connections = 2048;

Addresses addresses_of(const Fleet& fleet) {
  Addresses addresses{fleet.topology};
  for (int node = 0; node < fleet.size(); ++node)
    addresses.nodes.push_back(fmt::format("redis://127.0.0.1:{}", SCHEDULER_FIRST_PORT + node));
  return addresses;
}

bool loads_code(const redis::Command& command) {
  return command.size() > 1 && redis::command_name({command[1]}) == "LOAD";
}

}  // namespace

SimHost::SimHost(Company& its_company, SimProcess hosted, std::uint64_t seed)
    : Host(its_company),
      process_(std::move(hosted.process)),
      origin_(std::chrono::milliseconds(wings_.world.epoch_ms()) - hosted.lag),
      seed_(seed),
      slack_(company.brief.rules.span()) {
  const Fleet& fleet = wings_.world.fleet();
  for (int node = 0; node < fleet.size(); ++node) addresses_.add({}, SCHEDULER_FIRST_PORT + node);
  const bool initialised = hosted.setups.has_value();
  accept_connections(std::move(hosted.setups).value_or(ConnectionSetups()));
  wings_.spawn(drive(initialised));
}

Task<> SimHost::drive(bool initialised) {
  const Actor::Tether kept = tether();
  World& world = wings_.world;
  // Its clock is skewed at birth, before it runs.
  co_await wings_.sleep(0s);
  co_await world.fleet().heal();
  if (state() == State::gone) co_return;
  if (initialised) become_ready();
  if (!initialised) send(init_line(company.brief, addresses_of(world.fleet())), nullptr);
  const Time start_limit = world.now() + std::max(longest_start, company.brief.timeout);

  // The timers of a snapshot fell due while it stood still.
  for (note_input(nullptr); state() != State::gone;) {
    if (running.closed()) {
      co_await wings_.wait(stirred_);
    } else if (fed_ || !unsent_.empty()) {
      co_await take_turn(false);
    } else if (state() == State::starting && world.now() >= start_limit) {
      fail_to_start("hangs: it has not answered init. Does it flush its output?");
    } else {
      auto [earliest, latest] = slack_.window(next_timer(), world.now(), longest_pause());
      if (state() == State::starting) latest = std::min(latest, start_limit);
      co_await LazyWait(world.agenda, earliest, latest, &stirred_);
      if (world.now() >= earliest && !fed_ && !running.closed() && state() != State::gone)
        co_await take_turn(true);
    }
  }
}

Task<> SimHost::take_turn(bool by_timer) {
  const Time now = wings_.world.now();
  if (!fed_ && !by_timer) {
    process_->pipes.send(unsent_.front().first);
    note_input(unsent_.front().second);
    unsent_.pop_front();
    slack_.note_request(now);
  }
  for (Member* member : members) {
    if (!by_timer) break;
    member->job.pace = {.slowed = member->job.pace.slowed + std::max(now - next_timer(), Duration::zero())};
  }
  const Closure busy(attentive);
  if (std::exchange(fed_, false) && std::exchange(holds_replies_, false)) attentive.open();
  cause_ = std::exchange(feeder_, nullptr);
  const std::int64_t commands_before = commands;
  if (!process_->ending())
    process_->run({origin_ + now, skew_, std::exchange(seed_, 0), state() == State::starting});
  accept_connections({});
  wings_.world.look_at_descriptors();
  // The relays read its commands first.
  co_await wings_.sleep(0s);
  cause_ = nullptr;
  slack_.note_turn(now, by_timer, commands > commands_before);
  while (state() != State::gone && process_->pipes.pump()) take_lines(process_->pipes);
  if (state() == State::gone) co_return;
  if (process_->ending() || process_->pipes.closed_by_child())
    died(process_->ending().value_or("closed its standard output"));
}

void SimHost::send(const std::string& line, Member* cause) {
  unsent_.emplace_back(line, cause);
  stirred_.notify();
}

void SimHost::feed(const proxy::Flight* answered) {
  note_input(answered == nullptr ? nullptr : static_cast<Member*>(answered->actor));
  // One input for each turn, or it would be unknown whose the next command is. A frozen process must find its
  // replies waiting when it wakes, or it would time out.
  if (members.size() > 1 && !running.closed() && !std::exchange(holds_replies_, true)) attentive.close();
}

void SimHost::note_input(Member* cause) {
  feeder_ = fed_ && feeder_ != cause ? nullptr : cause;
  fed_ = true;
  stirred_.notify();
}

void SimHost::accept_connections(ConnectionSetups setups) {
  for (auto& [node, serial, socket] : process_->take_connections()) {
    if (node >= wings_.world.fleet().size())
      throw scheduler::Unschedulable(fmt::format("connects to 127.0.0.1:{}", SCHEDULER_FIRST_PORT + node));
    std::erase_if(connections_, [&](const auto& entry) {
      const bool ended = entry.second.relay.expired();
      touched_data_ = touched_data_ || (ended && std::ranges::any_of(entry.second.setup, loads_code));
      return ended;
    });
    if (connections_.size() == most_connections)
      refuse(fmt::format("has over {} connections open; close them after use", most_connections));
    const auto relay =
        std::make_shared<proxy::Relay>(wings_, *this, std::move(socket), proxy::Route{node}, addresses_);
    connections_[serial].relay = relay;
    relay->start(std::move(setups[serial]));
  }
}

void SimHost::landed(const std::shared_ptr<proxy::Flight>& flight, const redis::Reply* reply) {
  Traffic::landed(flight, reply);
  if (wings_.stage != nullptr) return;
  const bool code = contains(name_list("SCRIPT", "FUNCTION"), flight->name) && loads_code(flight->command);
  touched_data_ = touched_data_ || !(code || is_housekeeping(flight->name));
  const bool lasts = code || (redis::configures_connection(flight->name) && flight->name != "AUTH");
  for (auto& [serial, connection] : connections_) {
    if (lasts && reply != nullptr && !reply->is_error() &&
        connection.relay.lock() == flight->connection.lock())
      connection.setup.push_back(flight->command);
  }
}

std::optional<ConnectionSetups> SimHost::setups() const {
  if (touched_data_ || fed_ || attentive.closed() || state() != State::ready) return std::nullopt;
  ConnectionSetups setups;
  for (const auto& [serial, connection] : connections_) {
    const auto relay = connection.relay.lock();
    if (relay && relay->open() ? !relay->idle() : std::ranges::any_of(connection.setup, loads_code))
      return std::nullopt;
    setups[serial] = connection.setup;
  }
  return setups;
}

bool SimHost::listening() const {
  return std::ranges::any_of(connections_, [](const auto& entry) {
    const auto relay = entry.second.relay.lock();
    return relay && relay->listening();
  });
}

void SimHost::opened(RecipeTraits& traits) { traits.forks = process_->can_fork(); }

void SimHost::terminate() {
  for (const auto& [serial, connection] : connections_) {
    if (const auto relay = connection.relay.lock()) relay->cut();
  }
  process_->kill();
  stirred_.notify();
}

Time SimHost::next_timer() const {
  return process_->next_timer() >= never ? never : process_->next_timer() - origin_;
}

// While its only client waits for a call, the process has no lease to renew.
Duration SimHost::longest_pause() const {
  const Rules& rules = company.brief.rules;
  const bool only_waits =
      members.size() == 1 && members.front()->job.running && members.front()->job.call->op == Op::acquire;
  return only_waits ? std::min(rules.span() / 16, rules.grant_within / 4) : rules.span() / 64;
}

}  // namespace lockstep::adapter
