#pragma once

#include "every_order.hpp"

// Random histories of calls that use the harness's database or its side effect.
namespace lockstep::testing::orders {

// Where a call's events are in its history.
struct StoreCall {
  Complete done;
  std::size_t start = 0;
  std::size_t end = 0;
  std::size_t quiet = 0;
  std::vector<std::size_t> accesses;
};

// `Service` has `Call next()`, `std::optional<StoreAccess> access(const Call&)`, which is asked once for each
// call, and `Complete answer(const Call&)`. A call of unknown outcome may make its access after it has ended.
template <typename Service>
std::vector<StoreCall> play_with_store(WrittenHistory& history, Dice& dice, Service& service, int count) {
  enum Stage : std::uint8_t { begun, accessed, lingering_before_access, lingering };
  std::vector<StoreCall> calls;
  std::map<int, Stage> open;  // by the call's number, which is its client's too
  for (std::int64_t ms = 0; std::ssize(calls) < count || !open.empty(); ms += dice.below(4)) {
    const std::size_t index = history.events.size();
    if (std::ssize(calls) < count && open.size() < 3 && (open.empty() || dice.one_in(4))) {
      const int client = static_cast<int>(calls.size()) + 1;
      history.invoke(ms, client, service.next());
      calls.push_back({.done = {history.events.back().as<Invoke>()->call}, .start = index});
      open[client] = begun;
      continue;
    }
    auto& [client, stage] = *std::next(open.begin(), dice.below(std::ssize(open)));
    StoreCall& call = calls.at(static_cast<std::size_t>(client) - 1);
    const bool unknown = stage <= accessed && dice.one_in(10);
    if (!unknown && (stage == begun || stage == lingering_before_access)) {
      if (std::optional<StoreAccess> access = service.access(call.done.call)) {
        access->call = call.done.call.id;
        call.accesses.push_back(index);
        history.add(ms, client, *access);
      }
      stage = stage == begun ? accessed : lingering;
      continue;
    }
    call.quiet = index;
    if (stage == lingering) {
      history.add(ms, client, Quiet{call.done.call.id});
    } else {
      const Complete ending =
          unknown ? Complete{.outcome = Outcome::info, .cause = Cause::timeout, .lingers = dice.one_in(2)}
                  : service.answer(call.done.call);
      call.done = *history.complete(ms, client, ending.outcome, ending).events.back().template as<Complete>();
      call.end = index;
      stage = stage == begun ? lingering_before_access : lingering;
      if (ending.lingers) continue;
    }
    open.erase(int{client});
  }
  return calls;
}

}  // namespace lockstep::testing::orders
