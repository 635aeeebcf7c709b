#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "check/check.hpp"
#include "check/words.hpp"
#include "workloads/lock/takers.hpp"

namespace lockstep::inline workloads::lock {
namespace {

// A waiter's place in the line for one of its keys.
struct Place : ChainLink {
  const Taker* waiter = nullptr;
};

struct Client {
  const Taker* waiting = nullptr;
  boost::container::small_vector<Place, 1> places;
  std::vector<FaultId> faults;
  bool dead = false;
};

// A joint waiter may keep some keys while it waits for another, so keys that waiters link form a group, and
// a reason to wait on one of them covers them all. A key is looked at only when its alarm rings, which is
// never later than a violation could be complete.
class PromptGrant final : public CheckBase, public Tracking<Takers>, private Takers::Listener {
 public:
  explicit PromptGrant(CheckContext context) : CheckBase(context), takers_(rules_, *this), locks_(rules_) {}

  Takers& tracker() override { return takers_; }

  void feed(const Event& event) override {
    // Between two events keys only fall free, so a wait that grew too long in the gap still lasts.
    takers_.advance(event.time);
    ring_alarms(event.time);
    takers_.feed(event);
    if (const auto* start = event.as<FaultStart>()) {
      fault_started(*start, event);
    } else if (const auto* end = event.as<FaultEnd>()) {
      fault_ended(end->id, event.time);
    } else if (event.as<Crashed>() != nullptr) {
      forget(event.process, event.time);
    }
  }

  Conclusion finish() override {
    if (takers_.overflowed()) return too_many_lingered();
    if (waited_) return Conclusion::held();
    return Conclusion::no_evidence("no acquire waited for a taken key while its waiters were free of faults");
  }

 private:
  struct Lock {
    Chain<Place> waiters;      // the oldest first
    std::int64_t taken = 0;    // permits that finished acquires have possibly taken
    std::int64_t readers = 0;  // granted, and not in `taken`
    int waiting_writers = 0;
    int faults = 0;  // on the key, and waiters under one
    Time tolerated_until{};
    bool alarm_set = false;
    std::optional<Party> last_taker;
  };
  struct Fault {
    Process process{};
    std::vector<Key> keys;
  };
  struct Group {
    std::vector<Key> keys;
    Time tolerated_until{};
  };
  using Alarm = std::pair<Time, Key>;

  // Readers stand in the way of a writer, and of whoever waits behind it.
  [[nodiscard]] bool full(const Lock& lock) const {
    return lock.taken >= rules_[permits] || (lock.readers > 0 && lock.waiting_writers > 0);
  }
  [[nodiscard]] Time tolerated_until(const Lock& lock, Time now) const {
    return full(lock) || lock.faults > 0 ? now : lock.tolerated_until;
  }
  // A waiter that vanished may still be first in a fair queue, where it blocks every permit.
  [[nodiscard]] int permits_of(const Taker& taker) const { return taker.granted ? 1 : rules_[permits]; }

  static std::int64_t& count_for(const Taker& taker, Lock& lock) {
    return taker.granted && is_reader(taker) ? lock.readers : lock.taken;
  }

  void note_evidence(const Lock& lock) {
    waited_ = waited_ || (full(lock) && !lock.waiters.empty() && lock.faults == 0 && global_faults_ == 0);
  }

  static void leave_lines(Client& client) {
    for (Place& place : client.places) place.unlink();
  }

  void asked(const Taker& taker) override {
    Client& client = clients_[taker.process];
    client.waiting = &taker;
    if (!client.faults.empty()) count_fault(taker.keys, +1, taker.started);
    leave_lines(client);
    if (client.places.size() < taker.keys.size()) client.places.resize(taker.keys.size());
    auto place = client.places.begin();
    for (const Key key : taker.keys) {
      Lock& lock = locks_[key];
      place->waiter = &taker;
      lock.waiters.push_back(*place++);
      if (is_writer(taker)) ++lock.waiting_writers;
      if (!std::exchange(lock.alarm_set, true)) alarms_.emplace(taker.started + patience_, key);
      note_evidence(lock);
    }
  }

  void answered(const Taker& taker, const Complete& done, Time now) override {
    if (Client* client = clients_.find(taker.process)) {
      client->waiting = nullptr;
      leave_lines(*client);
      if (!client->faults.empty()) count_fault(taker.keys, -1, now);
      if (client->dead) forget(taker.process, now);
    }
    const bool failed = done.outcome == Outcome::fail;
    for (const Key key : taker.keys) {
      Lock& lock = locks_[key];
      if (is_writer(taker)) --lock.waiting_writers;
      // A joint waiter that gives up may have kept the key until now, and a writer may have kept readers out.
      if (!failed || taker.keys.size() > 1 || is_writer(taker)) lock.tolerated_until = now;
      if (!failed) count_for(taker, lock) += permits_of(taker);
      if (taker.granted) note_evidence(lock);
    }
  }

  void gone(const Taker& taker, Time at) override {
    for (const Key key : taker.keys) {
      Lock& lock = locks_[key];
      if (full(lock)) lock.tolerated_until = std::max(lock.tolerated_until, at);
      count_for(taker, lock) -= permits_of(taker);
      lock.last_taker = taker.party();
    }
  }

  template <typename Keys>
  void count_fault(const Keys& keys, int change, Time now) {
    for (const Key key : keys) {
      locks_[key].faults += change;
      locks_[key].tolerated_until = now;
    }
  }

  void fault_started(const FaultStart& start, const Event& event) {
    // A wrong clock holds nobody up. It lasts the whole trial, so to allow for it would blind the check.
    if (start.effects.skews_clock) return;
    if (faults_.find(start.id) != nullptr) return;
    faults_.emplace(start.id, Fault{event.process, start.keys});
    if (event.process != Process::harness) {
      Client& client = clients_[event.process];
      if (client.waiting != nullptr && client.faults.empty())
        count_fault(client.waiting->keys, +1, event.time);
      client.faults.push_back(start.id);
    } else if (start.keys.empty()) {
      ++global_faults_;
    } else {
      count_fault(start.keys, +1, event.time);
    }
  }

  void fault_ended(FaultId id, Time now) {
    const auto entry = faults_.take(id);
    if (!entry) return;
    const Fault& fault = *entry;
    if (fault.process != Process::harness) {
      Client& client = clients_[fault.process];
      std::erase(client.faults, id);
      if (client.waiting != nullptr && client.faults.empty()) count_fault(client.waiting->keys, -1, now);
    } else if (fault.keys.empty()) {
      --global_faults_;
      global_fault_ended_ = now;
    } else {
      count_fault(fault.keys, -1, now);
    }
  }

  // A fault that lasts the trial has no end, but its client may.
  void forget(Process process, Time now) {
    Client* client = clients_.find(process);
    if (client == nullptr) return;
    while (!client->faults.empty()) fault_ended(client->faults.back(), now);
    client->dead = true;
    if (client->waiting == nullptr) clients_.erase(process);  // or else its `info` follows
  }

  void ring_alarms(Time now) {
    while (!alarms_.empty() && alarms_.top().first < now) {
      const Key key = alarms_.top().second;
      alarms_.pop();
      Lock& lock = locks_[key];
      lock.alarm_set = !lock.waiters.empty();
      if (lock.alarm_set) alarms_.emplace(judge(key, now) + patience_, key);
    }
  }

  // Returns the time from which the key's wait counts anew.
  Time judge(Key key, Time now) {
    const Taker& oldest = *locks_[key].waiters.front().waiter;
    const Time earliest = global_faults_ > 0 ? now : std::max(oldest.started, global_fault_ended_);
    if (earliest + patience_ >= now) return earliest;
    // Most alarms end here, without a search.
    Lock& lock = locks_[key];
    if (tolerated_until(lock, now) + patience_ >= now)
      return lock.tolerated_until = tolerated_until(lock, now);

    Group group = group_of(key, now);
    if (group.tolerated_until + patience_ < now) {
      report(group, std::max(earliest, group.tolerated_until), now);
      group.tolerated_until = now;
    }
    // This spares the other keys' alarms the same search, and the same report.
    for (const Key member : group.keys) locks_[member].tolerated_until = group.tolerated_until;
    return group.tolerated_until;
  }

  // Stops at the first key with a recent reason to wait, and so lists only the keys that it has looked at.
  Group group_of(Key first, Time now) {
    Group group;
    std::vector<Key> pending{first};
    std::unordered_set<Key> seen{first};
    for (std::size_t next = 0; next < pending.size(); ++next) {
      const Lock& lock = locks_[pending[next]];
      group.keys.push_back(pending[next]);
      group.tolerated_until = std::max(group.tolerated_until, tolerated_until(lock, now));
      if (group.tolerated_until + patience_ >= now) break;
      for (const Place& place : lock.waiters) {
        for (const Key key : place.waiter->keys) {
          if (seen.insert(key).second) pending.push_back(key);
        }
      }
    }
    return group;
  }

  void report(const Group& group, Time from, Time now) {
    Violation violation{.since = never, .at = now, .keys = group.keys};
    for (const Key key : group.keys) {
      for (const Place& place : locks_[key].waiters) place.waiter->join(violation);
    }
    violation = without_repeats(std::move(violation));
    violation.summary = fmt::format(
        "{} waited for {}, and nobody was granted for {} from {}, although {} and no fault stood in "
        "the way; grant_within is {}.",
        clients_text(violation.processes, true), keys_text(rules_, violation.keys), show_duration(now - from),
        show_time(from),
        locks_[group.keys.front()].readers > 0 ? "only readers held it or waited," : "no holder",
        show_duration(rules_.grant_within));
    // Whoever had a key last should have woken the waiters, or has left it behind.
    for (const Key key : group.keys) {
      if (const auto& last = locks_[key].last_taker) last->join(violation);
    }
    context_.report(without_repeats(std::move(violation)));
  }

  const Duration patience_ = reaction_time(rules_);
  Takers takers_;
  PerKey<Lock> locks_;
  IdMap<Process, Client> clients_;
  IdMap<FaultId, Fault> faults_;
  int global_faults_ = 0;
  Time global_fault_ended_{};
  std::priority_queue<Alarm, std::vector<Alarm>, std::greater<>> alarms_;
  bool waited_ = false;
};

}  // namespace

CheckKind prompt_grant() {
  return {.name = "prompt-grant",
          .summary = "A free lock goes to one of its waiters within grant_within",
          .timing = Timing::timely_waits,
          .make = make_check<PromptGrant>};
}

}  // namespace lockstep::inline workloads::lock
