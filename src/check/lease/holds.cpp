#include "check/lease/holds.hpp"

namespace lockstep::inline check {

void Holds::follow(const Event& event) {
  if (const auto* invoke = event.as<Invoke>()) {
    invoked(event, invoke->call);
  } else if (const auto* done = event.as<Complete>()) {
    completed(*done, event.time);
  } else if (const auto* renewed = event.as<Renewed>()) {
    if (Hold* hold = holds_.find(renewed->token)) renew(*hold, renewed->until, event.time);
  } else if (const auto* lost = event.as<Lost>()) {
    if (Hold* hold = holds_.find(lost->token)) end(*hold);
  } else if (event.as<Crashed>() != nullptr) {
    crashed(event.process);
  }
}

void Holds::invoked(const Event& event, const Call& call) {
  if (call.op->hold != OpSpec::Hold::opens && call.op->hold != OpSpec::Hold::closes) return;
  Hold* hold = holds_.find(call.subject);
  if (call.op->hold == OpSpec::Hold::opens) {
    if (hold != nullptr) return;
    const Hold& fresh = holds_.add(event, call);
    for (Listener* listener : listeners_) listener->asked(fresh);
    return;
  }
  if (hold == nullptr) return;
  if (hold->nested_lease_ends.empty()) {
    end(*hold);
    holds_.erase(*hold);
    return;
  }
  const Time former_end = hold->lease_end();
  hold->nested_lease_ends.pop_back();
  tell_lease(*hold, former_end, event.time);
}

void Holds::completed(const Complete& done, Time now) {
  if (done.call.op->hold != OpSpec::Hold::opens && done.call.op->hold != OpSpec::Hold::extends) return;
  Hold* hold = holds_.find(done.call.subject);
  if (hold == nullptr) return;
  if (done.call.id == hold->call) {
    answer(*hold, done, now);
    return;
  }
  if (done.outcome != Outcome::ok) return;
  hold->last_promise = done.call.id;
  if (done.call.op->hold == OpSpec::Hold::extends) {
    renew(*hold, promised_until(done, rules_), now);
    return;
  }
  const Time former_end = hold->lease_end();
  hold->nested_lease_ends.push_back(promised_until(done, rules_));
  tell_lease(*hold, former_end, now);
}

void Holds::answer(Hold& hold, const Complete& done, Time now) {
  for (Listener* listener : listeners_) listener->answered(hold, done, now);
  if (done.outcome != Outcome::ok) {
    holds_.erase(hold);
    return;
  }
  if (hold.state == Hold::State::over) return;  // reported lost before the acquire returned
  hold.state = Hold::State::held;
  hold.granted = now;
  hold.last_promise = hold.call;
  hold.own_lease_end = std::max(hold.own_lease_end, promised_until(done, rules_));
  for (Listener* listener : listeners_) listener->began(hold, now);
}

void Holds::renew(Hold& hold, Time until, Time now) {
  const Time former_end = hold.lease_end();
  hold.own_lease_end = std::max(hold.own_lease_end, until);
  tell_lease(hold, former_end, now);
}

void Holds::tell_lease(const Hold& hold, Time former_end, Time now) {
  if (hold.state == Hold::State::held && hold.lease_end() != former_end) {
    for (Listener* listener : listeners_) listener->lease_moved(hold, former_end, now);
  }
}

void Holds::end(Hold& hold) {
  if (hold.state == Hold::State::held) {
    for (Listener* listener : listeners_) listener->ended(hold);
  }
  hold.state = Hold::State::over;
}

void Holds::crashed(Process process) {
  for (const std::int64_t token : holds_.orphan(process)) {
    Hold& hold = *holds_.find(token);
    if (hold.state == Hold::State::asked) continue;  // its `info` follows
    end(hold);
    holds_.erase(hold);
  }
}

}  // namespace lockstep::inline check
