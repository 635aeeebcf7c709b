#include "check/refusal_context.hpp"

namespace lockstep::inline check {

void RefusalTest::feed(const Event& event) {
  if (const auto* invoke = event.as<Invoke>()) {
    alone_ = running_++ == 0 ? std::optional(invoke->call.id) : std::nullopt;
  } else if (const auto* done = event.as<Complete>()) {
    if (!done->lingers) --running_;
    disturbed_ = disturbed_ || done->outcome == Outcome::info;
  } else if (event.as<Quiet>() != nullptr) {
    --running_;
  } else if (event.as<FaultStart>() != nullptr || event.as<Crashed>() != nullptr) {
    disturbed_ = true;
  }
}

void explain_reason(Violation& violation, Cause cause) {
  if (cause == Cause::none) return;
  violation.summary += " It gave a reason, but no other call was running, and no fault had been injected.";
  violation.stall_explains = true;
}

void HitCalls::feed(const Event& event) {
  hits_.feed(event);
  if (const auto* done = event.as<Complete>()) {
    const auto hit = [&](const Item& item) { return hits_.on_call(event.process, item.key, done->started); };
    if (std::ranges::none_of(done->call.items, hit)) return;
    const Party party = Party::of(event, *done);
    const bool lingers = done->lingers && lingering_.add(party.call, {party, done->call.items});
    for (const Item& item : done->call.items) {
      OnKey& key = keys_[item.key];
      key.latest = party;
      key.quiet = event.time;
      if (!lingers) continue;
      key.latest_lingering = party;
      ++key.lingering;
    }
  } else if (const auto* quiet = event.as<Quiet>()) {
    const std::optional<Hit> hit = lingering_.take(quiet->call);
    if (!hit) return;
    for (const Item& item : hit->items) {
      OnKey& key = keys_[item.key];
      key.latest = hit->party;
      key.quiet = event.time;
      --key.lingering;
    }
  }
}

void HitCalls::join(Violation& violation, Key key, Time since) {
  const OnKey& calls = keys_[key];
  if (calls.quiet >= since) {
    calls.latest.join(violation);
  } else if (calls.lingering > 0) {
    calls.latest_lingering.join(violation);
  } else {
    return;
  }
  // What hit that call may have been a stall.
  violation.stall_explains = true;
}

}  // namespace lockstep::inline check
