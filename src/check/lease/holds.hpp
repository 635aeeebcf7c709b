#pragma once

#include "check/lease/lock_attempt.hpp"
#include "check/suite.hpp"

namespace lockstep::inline check {

// Runs from an acquire's `ok` to the start of its outermost release, its Lost notice or its client's crash.
struct Hold : LockAttempt {
  enum class State : std::uint8_t { asked, held, over };
  State state = State::asked;
  Time granted{};
  Time own_lease_end{};
  // One for each nested acquire, until its release starts: had the outer lease lapsed, that frees the key.
  boost::container::small_vector<Time, 1> nested_lease_ends;
  CallId last_promise{};  // the latest `ok` acquire or extend

  // Every promise so far began in the past, so the lease runs from now until the latest of their ends.
  [[nodiscard]] Time lease_end() const {
    Time end = own_lease_end;
    for (const Time nested : nested_lease_ends) end = std::max(end, nested);
    return end;
  }
};

// Follows a lock history's holds, and forgets each when its last release starts.
class Holds {
 public:
  // A Hold stays where it is from `asked` until a failed `answered`, or `ended`.
  class Listener {
   public:
    virtual ~Listener() = default;
    // These two are about the outermost acquire.
    virtual void asked(const Hold& /*hold*/) {}
    virtual void answered(const Hold& /*hold*/, const Complete& /*done*/, Time /*now*/) {}

    virtual void began(const Hold& /*hold*/, Time /*now*/) {}
    virtual void lease_moved(const Hold& /*hold*/, Time /*former_end*/, Time /*now*/) {}
    virtual void ended(const Hold& /*hold*/) {}
  };

  Holds(const Rules& rules, Listener& listener) : rules_(rules), listeners_{&listener} {}

  void lead(Holds& other) {
    other.leader_ = this;
    listeners_.push_back(other.listeners_.front());
  }

  void feed(const Event& event) {
    if (leader_ == this) follow(event);
  }
  [[nodiscard]] const Hold* find(std::int64_t token) { return leader_->holds_.find(token); }

 private:
  void follow(const Event& event);
  void invoked(const Event& event, const Call& call);
  void completed(const Complete& done, Time now);
  void answer(Hold& hold, const Complete& done, Time now);
  void renew(Hold& hold, Time until, Time now);
  void tell_lease(const Hold& hold, Time former_end, Time now);
  void end(Hold& hold);
  void crashed(Process process);

  const Rules& rules_;
  Holds* leader_ = this;
  boost::container::small_vector<Listener*, 4> listeners_;
  LockAttempts<Hold> holds_;
};

}  // namespace lockstep::inline check
