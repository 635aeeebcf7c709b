#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "check/check.hpp"

namespace lockstep::inline check {

// One bar of a swim lane.
struct Span {
  enum class Kind : std::uint8_t { call, hold, lease, fault, mark };
  Kind kind{};
  Process process{};
  Time from{};
  Time to = never;  // `never`: it outlasts the events at hand
  std::string label;
  std::optional<Outcome> outcome;
  bool culprit = false;  // the violation names it, or the call that began it
  // A lease's bar reaches as far as was promised. This is when it ceased to count, if that was sooner.
  std::optional<Time> given_up;
};

constexpr auto names_of(Span::Kind) { return name_list("call", "hold", "lease", "fault", "mark"); }

// A violation, and the events around it. They may begin and end in the middle of a trial.
struct Scene {
  std::span<const Event> events;
  const Rules& rules;
  const Violation& violation;
  bool whole = false;  // all keys are of interest, as in a trial that is shrunk
  const std::map<std::size_t, std::string>* remarks = nullptr;  // on commands, by the index of their events

  [[nodiscard]] bool concerns(Key key) const {
    return whole || violation.keys.empty() || contains(violation.keys, key);
  }
  // Of what went before, only the violation's own calls are shown.
  [[nodiscard]] Time earliest() const { return whole ? Time::zero() : violation.since; }
};

// What a report draws of a violation. The calls, holds and faults are in it before its check is asked.
struct Picture {
  // "30" "units oversold". Unknown outcomes are read in the recipe's favour.
  struct Damage {
    std::string amount;
    std::string what;
  };
  struct Overlap {
    Time from{};
    Time to = never;  // `never`: it outlasts the events at hand
  };

  std::vector<Span> spans;
  std::set<std::int64_t> culprit_tokens;  // of the holds that the violation names
  std::vector<Overlap> overlaps;
  std::vector<Damage> damage;

  void add_damage(std::int64_t count, const std::string& noun, const std::string& fate) {
    if (count > 0) damage.push_back({std::to_string(count), noun + (count == 1 ? " " : "s ") + fate});
  }
};

}  // namespace lockstep::inline check
