#pragma once

#include <algorithm>
#include <unordered_map>

#include "check/check.hpp"

namespace lockstep {

// An acquire under a fresh token, which stands for all that is later done under that token.
struct LockAttempt {
  std::int64_t token = 0;
  CallId call{};
  Process process{};
  Time started{};
  boost::container::small_vector<Key, 2> keys;

  static LockAttempt begun_by(const Event& event, const Call& call) {
    LockAttempt attempt{
        .token = call.subject, .call = call.id, .process = event.process, .started = event.time};
    for (const Item& item : call.items) attempt.keys.push_back(item.key);
    return attempt;
  }

  // Names it as taking part, so that a fault that struck it can excuse the violation.
  void join(Violation& violation) const {
    violation.since = std::min(violation.since, started);
    violation.processes.push_back(process);
    violation.calls.push_back(call);
  }
};

// Sorts a violation's lists and drops repeats, once at the end, since thousands of waiters may have joined.
inline Violation tidied(Violation violation) {
  const auto tidy = [](auto& list) {
    std::ranges::sort(list);
    list.erase(std::unique(list.begin(), list.end()), list.end());
  };
  tidy(violation.processes);
  tidy(violation.keys);
  tidy(violation.calls);
  return violation;
}

constexpr bool is_lock_call(const Call& call) {
  return call.op == Op::acquire || call.op == Op::extend || call.op == Op::release;
}

// When the lease that an `ok` acquire or extend promises runs out.
inline Time promised_until(const Complete& done, const Rules& rules) {
  return done.started + std::min(done.lease.value_or(rules.ttl), never);
}

// A value for each key of a trial.
template <typename Value>
class PerKey {
 public:
  explicit PerKey(const Rules& rules) : values_(rules.keys.size()) {}
  Value& operator[](Key key) { return values_.at(static_cast<std::size_t>(key)); }

 private:
  std::vector<Value> values_;
};

// Records derived from LockAttempt, found by token or, after a crash, by client. They never move.
template <typename Record>
class LockAttempts {
 public:
  using Tokens = boost::container::small_vector<std::int64_t, 2>;

  Record* find(std::int64_t token) {
    const auto found = records_.find(token);
    return found == records_.end() ? nullptr : &found->second;
  }

  Record& add(Record record) {
    const std::int64_t token = record.token;
    tokens_[record.process].push_back(token);
    return records_.emplace(token, std::move(record)).first->second;
  }

  void erase(const Record& record) {
    const std::int64_t token = record.token;
    if (const auto owner = tokens_.find(record.process); owner != tokens_.end()) {
      Tokens& tokens = owner->second;
      tokens.erase(std::remove(tokens.begin(), tokens.end(), token), tokens.end());
    }
    records_.erase(token);
  }

  // Forgets a dead client, but not its records, whose tokens it returns.
  Tokens orphan(Process process) {
    auto owner = tokens_.extract(process);
    return owner ? std::move(owner.mapped()) : Tokens{};
  }

 private:
  std::unordered_map<std::int64_t, Record> records_;
  std::unordered_map<Process, Tokens> tokens_;
};

}  // namespace lockstep
