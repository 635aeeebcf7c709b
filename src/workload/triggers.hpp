#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/time.hpp"
#include "runtime/core/spot.hpp"

namespace lockstep::inline workload {

// Remembers which injections came shortly before each point of a live run, so that they can be repeated to
// bring a client back to it. A sweep's second command, for example, comes only after a holder was lost.
class Triggers {
 public:
  struct Injection {
    std::size_t fault = 0;
    Spot spot;
    int variant = 0;
    Time time{};
  };

  explicit Triggers(Duration time_scale) : time_scale_(time_scale) {}

  void note_injection(const Injection& injection);
  void note_visit(const Spot& spot, Time now);

  // Whether it is time to call `choose_next`.
  [[nodiscard]] bool needs_next(Time now) const { return now >= next_until_; }
  // Takes the triggers of those points in turn.
  void choose_next(const std::set<Spot>& wanted, Time now);
  // Whether each has had a few turns since `restart_count`.
  [[nodiscard]] bool tried_all() const { return turn_ - counted_from_ >= 3 * turns_for_all_; }
  void restart_count() { counted_from_ = turn_; }
  // The variant to inject, if this is the one that was chosen.
  std::optional<int> take(std::size_t fault, const Spot& spot);

 private:
  void forget_old(Time now);

  Duration time_scale_;
  std::deque<Injection> recent_;
  std::map<Spot, std::vector<Injection>> by_spot_;  // the latest first
  std::optional<Injection> next_;
  Time next_until_{};
  std::size_t turn_ = 0;
  std::size_t counted_from_ = 0;
  std::size_t turns_for_all_ = 0;
};

}  // namespace lockstep::inline workload
