#pragma once

#include "check/limiter_model.hpp"

namespace lockstep::testing {

struct LimiterCase {
  Header header;
  std::vector<LimiterCall> calls;
  bool unit_costs = true;
  bool instant = true;  // no call takes time, and the clock is fine
};

// Tries every order of the calls and every clock reading for each. `step(state, call, clock)` gives the
// states that the limiter may be in afterwards: none, if it cannot have answered so.
template <typename State, typename Step>
struct LimiterSearch {
  struct Slot {
    const LimiterCall* call;
    std::int64_t first, last;
    bool must_run;
    bool ran = false;
  };
  std::vector<Slot> slots;
  Step step;
  bool keeps_order = false;  // however its clock is misread, no call runs before one that preceded it

  [[nodiscard]] bool overtaken(const Slot& slot) const {
    return std::ranges::any_of(
        slots, [&](const Slot& other) { return other.ran && other.call->start > slot.call->quiet; });
  }

  bool explains(const State& state, std::int64_t now) {
    std::optional<std::int64_t> deadline;
    for (const Slot& slot : slots) {
      if (slot.must_run && !slot.ran) deadline = std::min(deadline.value_or(slot.last), slot.last);
    }
    if (!deadline) return true;
    for (Slot& slot : slots) {
      if (slot.ran || (keeps_order && overtaken(slot))) continue;
      slot.ran = true;
      for (auto clock = std::max(now, slot.first); clock <= std::min(*deadline, slot.last); ++clock) {
        for (const State& next : step(state, *slot.call, clock)) {
          if (explains(next, clock)) return true;
        }
      }
      slot.ran = false;
    }
    return false;
  }
};

// Readings may be up to `early` before a call and `late` after it. To replay is to run the refused calls too.
template <typename State, typename Step>
bool some_readings_explain(const LimiterCase& tried, std::int64_t early, std::int64_t late, bool replays,
                           State start, Step step) {
  LimiterSearch<State, Step> search{.step = step, .keeps_order = replays};
  const std::int64_t epoch = tried.header.epoch_ms;
  for (const LimiterCall& call : tried.calls) {
    search.slots.push_back({&call, epoch + whole_ms(call.start) - early, epoch + whole_ms(call.quiet) + late,
                            call.outcome == Outcome::ok || (replays && call.outcome == Outcome::fail)});
  }
  return search.explains(start, 0);
}

}  // namespace lockstep::testing
