#pragma once

#include <algorithm>

#include "check/containers.hpp"
#include "check/id_map.hpp"
#include "check/party.hpp"
#include "check/per_key.hpp"

namespace lockstep::inline check {

// An acquire under a fresh token, which stands for all that is later done under that token.
struct LockAttempt {
  std::int64_t token = 0;
  CallId call{};
  Process process{};
  Time started{};
  boost::container::small_vector<Key, 2> keys;
  decltype(Call::values) values{};

  void begin(const Event& event, const Call& acquire) {
    token = acquire.subject;
    call = acquire.id;
    process = event.process;
    started = event.time;
    values = acquire.values;
    for (const Item& item : acquire.items) keys.push_back(item.key);
  }

  [[nodiscard]] Party party() const { return {call, process, started}; }

  // Names it as taking part, so that a fault on its client counts towards tolerating the violation.
  void join(Violation& violation) const {
    violation.since = std::min(violation.since, started);
    violation.processes.push_back(process);
    violation.calls.push_back(call);
  }
};

// When the lease that an `ok` acquire or extend promises runs out.
inline Time promised_until(const Complete& done, const Rules& rules) {
  return done.started + std::min(done.lease.value_or(rules.ttl), never);
}

// For a holder that was at work so long after the end of its lease, which may be negative.
inline void note_overrun(Violation& violation, Process holder, Duration past_lease) {
  if (past_lease >= -clock_slack) violation.overruns.push_back({holder, past_lease});
}

// Records derived from LockAttempt, found by token or, after a crash, by client. They never move.
template <typename Record>
class LockAttempts {
 public:
  Record* find(std::int64_t token) { return records_.find(token); }

  // The token must be fresh.
  Record& add(const Event& event, const Call& acquire) {
    Owned& record = records_[acquire.subject];
    record.begin(event, acquire);
    unsorted_.push_back(record);
    return record;
  }

  void erase(const Record& record) { records_.erase(record.token); }

  // Forgets a dead client, but not its records, whose tokens it returns.
  std::vector<std::int64_t> orphan(Process process) {
    while (!unsorted_.empty()) {
      Owned& record = unsorted_.front();
      unsorted_.pop_front();
      clients_[record.process].push_back(record);
    }
    std::vector<std::int64_t> tokens;
    for (const Owned& record : clients_[process]) tokens.push_back(record.token);
    clients_.erase(process);
    return tokens;
  }

 private:
  struct Owned : Record, ChainLink {
    // Provided, so that making one does not zero it all first.
    Owned() {}  // NOLINT(modernize-use-equals-default)
  };

  IdMap<std::int64_t, Owned> records_;
  // Crashes are rare, so records are sorted by client only when one comes.
  Chain<Owned> unsorted_;
  IdMap<Process, Chain<Owned>> clients_;
};

}  // namespace lockstep::inline check
