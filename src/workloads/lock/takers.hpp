#pragma once

#include <optional>
#include <queue>

#include "check/lease/lock_attempt.hpp"
#include "check/lingering.hpp"
#include "check/suite.hpp"
#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {

// An attempt that has possibly taken its keys.
struct Taker : LockAttempt {
  bool answered = false;
  bool granted = false;
  bool in_call = true;
  bool doubtful = false;     // after a crash, a loss or an unknown outcome, only time surely frees its keys
  bool never_quiet = false;  // there was no room to follow one of its lingering calls
  int releases_due = 0;
  int lingering_calls = 0;
  std::optional<Time> taken_until;  // known once it is doubtful and none of its commands can run
};

// Follows who has possibly taken which keys: from an acquire's start until it fails or its last release ends
// `ok`; when in doubt, until one TTL after its last command could have run.
class Takers {
 public:
  // A Taker stays where it is from `asked` until a `fail` is `answered`, or until it is `gone`.
  class Listener {
   public:
    virtual ~Listener() = default;
    // These two are about the outermost acquire.
    virtual void asked(const Taker& taker) = 0;
    virtual void answered(const Taker& taker, const Complete& done, Time now) = 0;
    // Follows an `ok` or `info` answer.
    virtual void gone(const Taker& taker, Time at) = 0;
  };

  Takers(const Rules& rules, Listener& listener)
      : rules_(rules), listeners_{&listener}, life_(std::max(rules.ttl, rules.lease)) {}

  void lead(Takers& other) {
    other.leader_ = this;
    listeners_.push_back(other.listeners_.front());
  }

  // Lets go of those that expired before `now`. Call it before `feed`.
  void advance(Time now) {
    if (!expiries_.empty()) expire(now);
  }
  void feed(const Event& event) {
    if (leader_ == this) follow(event);
  }

  // How long a command may keep a key.
  [[nodiscard]] Duration life() const { return leader_->life_; }
  // There were too many in doubt to follow, so some will never be `gone`.
  [[nodiscard]] bool overflowed() const { return leader_->overflowed_; }

 private:
  using Expiry = std::pair<Time, std::int64_t>;  // and the token

  void expire(Time now);
  void follow(const Event& event);
  void invoked(const Event& event, const Call& call);
  void completed(const Complete& done, Time now);
  void quiet(CallId call, Time now);
  void renewed(const Renewed& renewal, Time now);
  void crashed(Process process, Time now);
  void settle(Taker& taker, Time now);

  const Rules& rules_;
  Takers* leader_ = this;
  boost::container::small_vector<Listener*, 2> listeners_;
  Duration life_;  // the TTL, or the longest lease reported so far
  LockAttempts<Taker> takers_;
  Lingering<std::int64_t> lingering_;  // to the token
  std::priority_queue<Expiry, std::vector<Expiry>, std::greater<>> expiries_;
  bool overflowed_ = false;
};

}  // namespace lockstep::inline workloads::lock
