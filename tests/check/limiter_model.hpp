#pragma once

#include <deque>

#include "support/written_history.hpp"

namespace lockstep::testing {

using limiter::Contract;

inline constexpr std::array all_contracts = {Contract::sliding, Contract::fixed, Contract::aligned,
                                             Contract::bucket};

inline Rules limiter_rules(Contract contract, std::int64_t limit, Duration window) {
  return with({.schema = &limiter::schema, .keys = {"rate:0", "rate:1"}}, limiter::contract, contract,
              limiter::limit, limit, limiter::window, window, limiter::burst, limit);
}

inline Call allow(std::int64_t cost = 1, int key = 0) {
  return call(limiter::ops::allow, 1, {Item{Key{key}, cost}});
}

// A limiter as a textbook has it, on a clock of whole milliseconds that never goes back.
class ModelLimiter {
 public:
  ModelLimiter(const Rules& rules, bool charges_refusals)
      : rules_(&rules), window_(whole_ms(rules[limiter::window])), charges_refusals_(charges_refusals) {}

  bool allow(std::int64_t clock, std::int64_t cost) {
    if ((*rules_)[limiter::contract] == Contract::bucket) return take_tokens(clock, cost);
    while (!log_.empty() && log_.front().last_ms < clock) {
      used_ -= log_.front().cost;
      log_.pop_front();
    }
    const bool fits = used_ + cost <= (*rules_)[limiter::limit];
    if (fits || charges_refusals_) {
      log_.push_back({last_ms(clock), cost});
      used_ += cost;
    }
    return fits;
  }

 private:
  struct Charge {
    std::int64_t last_ms = 0;
    std::int64_t cost = 0;
  };

  [[nodiscard]] std::int64_t last_ms(std::int64_t clock) const {
    if ((*rules_)[limiter::contract] == Contract::aligned) return (clock / window_ + 1) * window_ - 1;
    if ((*rules_)[limiter::contract] == Contract::sliding) return clock + window_ - 1;
    return log_.empty() ? clock + window_ : log_.front().last_ms;  // as with PX
  }

  // A token is window_ units, so that nothing is rounded.
  bool take_tokens(std::int64_t clock, std::int64_t cost) {
    const std::int64_t full = (*rules_)[limiter::burst] * window_;
    used_ =
        used_ == 0 ? 0 : std::max<std::int64_t>(used_ - (clock - refilled_) * (*rules_)[limiter::limit], 0);
    refilled_ = clock;
    const bool fits = used_ + cost * window_ <= full;
    if (fits || charges_refusals_) used_ = std::min(used_ + cost * window_, full);
    return fits;
  }

  const Rules* rules_;
  std::int64_t window_;
  bool charges_refusals_;
  std::deque<Charge> log_;
  std::int64_t used_ = 0;
  std::int64_t refilled_ = 0;
};

// A call with its whole course known. Its commands can run from `start` to `quiet`.
struct LimiterCall {
  Time start{};
  Time end{};
  Time quiet{};
  std::int64_t cost = 1;
  Outcome outcome{};
  int client = 0;
};

inline WrittenHistory limiter_history(const Header& header, std::vector<LimiterCall> calls) {
  WrittenHistory history(header.rules);
  history.header = header;
  std::ranges::stable_sort(calls, {}, &LimiterCall::start);
  std::vector<Event> events;
  std::int64_t count = 0;
  for (const LimiterCall& planned : calls) {
    Call made = allow(planned.cost);
    made.id = CallId{++count};
    const Process process{planned.client};
    const Complete complete{.call = made,
                            .started = planned.start,
                            .outcome = planned.outcome,
                            .cause = planned.outcome == Outcome::info ? Cause::timeout : Cause::none,
                            .lingers = planned.quiet > planned.end};
    events.push_back({planned.start, process, Invoke{made}});
    events.push_back({planned.end, process, complete});
    if (complete.lingers) events.push_back({planned.quiet, process, Quiet{made.id}});
  }
  // Calls that touch overlap: at equal times the invocations come first.
  std::vector<std::tuple<Time, std::size_t, std::size_t>> order;
  for (const Event& event : events) order.emplace_back(event.time, event.body.index(), order.size());
  std::ranges::sort(order);
  for (const auto& place : order) history.events.push_back(std::move(events[std::get<2>(place)]));
  return history;
}

}  // namespace lockstep::testing
