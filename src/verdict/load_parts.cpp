#include "verdict/load_parts.hpp"

#include <utility>

namespace lockstep::inline verdict::metering {
namespace {

// More than the clients' skewed clocks, which never end. The oldest faults go first.
constexpr std::size_t most_ongoing_faults = 30'000;
// Without any success, later faults are counted but not timed; the earlier ones have waited longer.
constexpr std::size_t most_awaited_recoveries = 10'000;
constexpr std::size_t most_kinds_of_fault = 100;

Bottleneck bottleneck_of(const Stretch& stretch, double server_busy, std::size_t clients) {
  constexpr double nearly_saturated = 0.8;
  const double length = in_seconds(stretch.to - stretch.from);
  const double harness_busy = in_seconds(stretch.harness_busy) / length;
  if (std::max(harness_busy, server_busy) >= nearly_saturated)
    return harness_busy > server_busy ? Bottleneck::harness : Bottleneck::server;

  const double shortfall = 1 - static_cast<double>(stretch.iterations) / static_cast<double>(stretch.offered);
  if (in_seconds(stretch.restocking) >= shortfall * length) return Bottleneck::harness;
  // A server that is stopped, or short of a core, uses little CPU; but replies queue up. They also do while
  // the harness is too busy to read them.
  if (in_seconds(stretch.queueing) < shortfall / 2 * length * static_cast<double>(clients))
    return Bottleneck::clients;
  return harness_busy > std::max(0.5, server_busy) ? Bottleneck::harness : Bottleneck::server;
}

}  // namespace

ClientMeter::Client& ClientMeter::enter(Process process, Time now) {
  if (Client* client = find(process)) return *client;
  return living_[process] = {.first = now};
}

ClientMeter::Client* ClientMeter::find(Process process) {
  if (last_found_.first == process) return last_found_.second;
  const auto found = living_.find(process);
  if (found == living_.end()) return nullptr;
  last_found_ = {process, &found->second};
  return last_found_.second;
}

void ClientMeter::retire(Process process, Time now) {
  auto gone = living_.extract(process);
  last_found_ = {};
  if (gone && !ended_) sum_up(gone.mapped(), now);
}

void ClientMeter::end_wait(Client& client, Time now) {
  if (client.waiting_since == never) return;
  const Duration waited = now - std::max(std::exchange(client.waiting_since, never), begin_);
  longest_wait_ = std::max(longest_wait_.value_or(Duration()), waited);
}

void ClientMeter::sum_up(Client& client, Time now) {
  end_wait(client, now);
  const double lived = in_seconds(now - std::max(client.first, begin_));
  if (lived <= 0) return;
  const auto successes = static_cast<double>(client.successes);
  ++sums_.clients;
  sums_.successes += successes;
  sums_.lived += lived;
  sums_.squares += successes * successes / lived;
}

void ClientMeter::begin(Time now) {
  begin_ = now;
  sums_ = {};
  longest_wait_.reset();
  for (auto& [process, client] : living_) client.successes = 0;
}

void ClientMeter::end(Time now) {
  ended_ = true;
  for (auto& [process, client] : living_) sum_up(client, now);
}

void ClientMeter::describe(Load& load) const {
  load.longest_wait = longest_wait_;
  if (sums_.clients > 1 && sums_.successes > 0)
    load.fairness = sums_.successes * sums_.successes / (sums_.lived * sums_.squares);
}

HandOvers::Lock& HandOvers::lock_of(Key key) {
  const auto index = static_cast<std::size_t>(key);
  if (index >= locks_.size()) locks_.resize(index + 1);
  return locks_[index];
}

void HandOvers::asked(const Call& acquire) {
  for (const Item& item : acquire.items) ++lock_of(item.key).waiters;
}

// A joint lock is handed over from the release of its last key.
void HandOvers::answered(const Complete& acquire, Time now) {
  const bool granted = acquire.outcome == Outcome::ok;
  Duration delay = never;
  for (const Item& item : acquire.call.items) {
    Lock& lock = lock_of(item.key);
    if (granted && lock.freed != never) delay = std::min(delay, now - lock.freed);
    if (--lock.waiters == 0 || granted) lock.freed = never;
  }
  if (delay != never) delays.add(delay);
}

void HandOvers::released(const Call& release, Time now) {
  for (const Item& item : release.items) {
    Lock& lock = lock_of(item.key);
    lock.freed = lock.waiters > 0 ? now : never;
  }
}

void Recoveries::started(const FaultStart& start) {
  if (is_share(start.id)) return;
  if (ongoing_.size() == most_ongoing_faults) ongoing_.erase(ongoing_.begin());
  ongoing_[start.id] = start.name;
}

void Recoveries::ended(const FaultEnd& end, Time now) {
  auto fault = ongoing_.extract(end.id);
  if (!fault || end.missed) return;
  if (kinds_.size() == most_kinds_of_fault && !kinds_.contains(fault.mapped())) return;
  ++kinds_[fault.mapped()].recovery.faults;
  if (awaited_.size() < most_awaited_recoveries) awaited_.emplace_back(std::move(fault.mapped()), now);
}

void Recoveries::settle(Time now, bool recovered) {
  for (const auto& [name, since] : awaited_) {
    Kind& kind = kinds_[name];
    kind.times.add(now - since);
    if (!recovered) ++kind.recovery.unrecovered;
  }
  awaited_.clear();
}

void Recoveries::begin() {
  awaited_.clear();
  kinds_.clear();
}

void Recoveries::describe(Load& load) const {
  for (const auto& [name, kind] : kinds_) {
    if (const auto time = kind.times.percentiles_if_any())
      load.recovery[name] = {kind.recovery.faults, kind.recovery.unrecovered, *time};
  }
}

Pace pace_of(const Stretch& stretch, std::optional<double> server_busy, std::size_t clients) {
  const Duration length = stretch.to - stretch.from;
  Pace pace{.length = length,
            .offered_per_s = static_cast<double>(stretch.offered) / in_seconds(length),
            .achieved_per_s = static_cast<double>(stretch.iterations) / in_seconds(length),
            .latency = stretch.latency.percentiles_if_any()};
  // An iteration or two may fall on the other side of a reading.
  const std::int64_t slack = std::max<std::int64_t>(stretch.offered / 50, 2);
  if (stretch.offered - stretch.iterations > slack)
    pace.bottleneck = bottleneck_of(stretch, server_busy.value_or(0), clients);
  return pace;
}

}  // namespace lockstep::inline verdict::metering
