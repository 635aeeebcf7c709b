#pragma once

#include "check/check.hpp"
#include "check/id_map.hpp"

namespace lockstep::inline check {

inline constexpr std::size_t most_lingering_calls = 100'000;

inline Conclusion too_many_lingered() {
  return Conclusion::gave_up(
      "over " + std::to_string(most_lingering_calls) +
      " calls could still take effect at once, and the rest were taken to do so for ever");
}

// What a check remembers of each call that has ended, but whose commands may still run.
template <typename Value>
class Lingering {
 public:
  // Returns false if there is no room. Then the call's Quiet will go unnoticed.
  bool add(CallId call, Value value) {
    const bool room = calls_.size() < most_lingering_calls;
    if (room) calls_.emplace(call, std::move(value));
    overflowed_ = overflowed_ || !room;
    return room;
  }

  std::optional<Value> take(CallId call) { return calls_.take(call); }

  // In the order of the calls.
  std::vector<Value> take_all() {
    std::vector<Value> values;
    for (const auto& [call, value] : calls_.sorted()) values.push_back(*value);
    calls_.clear();
    return values;
  }

  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  IdMap<CallId, Value> calls_;
  bool overflowed_ = false;
};

}  // namespace lockstep::inline check
