#include "workloads/lock/takers.hpp"

namespace lockstep::inline workloads::lock {

void Takers::expire(Time now) {
  while (!expiries_.empty() && expiries_.top().first < now) {
    const auto [at, token] = expiries_.top();
    expiries_.pop();
    const Taker* taker = takers_.find(token);
    if (taker == nullptr || taker->taken_until != at) continue;  // renewed since
    for (Listener* listener : listeners_) listener->gone(*taker, at);
    takers_.erase(*taker);
  }
}

void Takers::follow(const Event& event) {
  if (const auto* invoke = event.as<Invoke>()) {
    invoked(event, invoke->call);
  } else if (const auto* done = event.as<Complete>()) {
    completed(*done, event.time);
  } else if (const auto* silence = event.as<Quiet>()) {
    quiet(silence->call, event.time);
  } else if (const auto* renewal = event.as<Renewed>()) {
    renewed(*renewal, event.time);
  } else if (const auto* lost = event.as<Lost>()) {
    if (Taker* taker = takers_.find(lost->token)) taker->doubtful = true;
  } else if (event.as<Crashed>() != nullptr) {
    crashed(event.process, event.time);
  }
}

void Takers::invoked(const Event& event, const Call& call) {
  if (call.op->hold == OpSpec::Hold::none) return;
  if (Taker* taker = takers_.find(call.subject)) {
    taker->in_call = true;
  } else if (call.op == ops::acquire) {
    const Taker& fresh = takers_.add(event, call);
    for (Listener* listener : listeners_) listener->asked(fresh);
  }
}

void Takers::completed(const Complete& done, Time now) {
  Taker* taker = done.call.op->hold != OpSpec::Hold::none ? takers_.find(done.call.subject) : nullptr;
  // Another program's history may end a token's later call before its acquire.
  if (taker == nullptr || (!taker->answered && done.call.id != taker->call)) return;
  const bool ok = done.outcome == Outcome::ok;
  if (done.call.id == taker->call) {
    taker->answered = true;
    taker->granted = ok;
    for (Listener* listener : listeners_) listener->answered(*taker, done, now);
    if (done.outcome == Outcome::fail) {
      takers_.erase(*taker);
      return;
    }
  }
  taker->in_call = false;
  if (done.outcome == Outcome::info) taker->doubtful = true;
  if (done.call.op == ops::release) {
    --taker->releases_due;
    // The command that frees the key may be among those that have not run.
    if (done.lingers) taker->doubtful = true;
  } else if (ok) {
    if (done.call.op == ops::acquire) ++taker->releases_due;
    life_ = std::max(life_, promised_until(done, rules_) - now);
  }
  if (done.lingers) {
    ++taker->lingering_calls;
    if (!lingering_.add(done.call.id, taker->token)) taker->never_quiet = true;
  }
  settle(*taker, now);
}

void Takers::quiet(CallId call, Time now) {
  const std::optional<std::int64_t> token = lingering_.take(call);
  Taker* taker = token ? takers_.find(*token) : nullptr;
  if (taker == nullptr) return;
  --taker->lingering_calls;
  settle(*taker, now);
}

void Takers::renewed(const Renewed& renewal, Time now) {
  life_ = std::max(life_, std::min(renewal.until, never) - now);
  if (Taker* taker = takers_.find(renewal.token)) settle(*taker, now);
}

// An adapter may renew without a word, so a holder's last command could have run just before its crash.
void Takers::crashed(Process process, Time now) {
  for (const std::int64_t token : takers_.orphan(process)) {
    Taker& taker = *takers_.find(token);
    if (taker.taken_until) continue;
    taker.doubtful = true;
    taker.releases_due = 0;
    settle(taker, now);
  }
}

void Takers::settle(Taker& taker, Time now) {
  if (taker.in_call || taker.releases_due > 0) return;
  if (!taker.doubtful) {
    for (Listener* listener : listeners_) listener->gone(taker, now);
    takers_.erase(taker);
  } else if (taker.never_quiet || expiries_.size() >= most_lingering_calls) {
    overflowed_ = true;
    takers_.erase(taker);
  } else if (taker.lingering_calls == 0) {
    taker.taken_until = now + life_ + clock_slack;
    expiries_.emplace(*taker.taken_until, taker.token);
  }
}

}  // namespace lockstep::inline workloads::lock
