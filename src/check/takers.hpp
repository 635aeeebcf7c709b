#pragma once

#include <optional>
#include <queue>

#include "check/lock_attempt.hpp"

namespace lockstep {

// An attempt that has possibly taken its keys.
struct Taker : LockAttempt {
  bool granted = false;
  bool in_call = true;
  bool doubtful = false;  // after a crash, a loss or an unknown outcome, only time surely frees its keys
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

  Takers(const Rules& rules, Listener& listener) : rules_(rules), listener_(listener), life_(rules.ttl) {}

  // Lets go of those that expired before `now`. Call it before `feed`.
  void advance(Time now);
  void feed(const Event& event);

 private:
  using Expiry = std::pair<Time, std::int64_t>;  // and the token

  void invoked(const Event& event, const Call& call);
  void completed(const Complete& done, Time now);
  void quiet(CallId call, Time now);
  void renewed(const Renewed& renewal, Time now);
  void crashed(Process process, Time now);
  void settle(Taker& taker, Time now);

  const Rules& rules_;
  Listener& listener_;
  Duration life_;  // how long a command may keep a key: the TTL, or the longest lease reported so far
  LockAttempts<Taker> takers_;
  std::unordered_map<CallId, std::int64_t> lingering_;  // to the token
  std::priority_queue<Expiry, std::vector<Expiry>, std::greater<>> expiries_;
};

}  // namespace lockstep
