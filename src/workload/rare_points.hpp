#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/core/chooser.hpp"

namespace lockstep::inline workload {

// The points of a live run that some fault has still to meet, such as a sweep's second command, which comes
// only after a holder was lost. It remembers each point's triggers: the injections that came shortly before
// it. Repeating those brings a client back.
class RarePoints {
 public:
  // Commands that share a place in their call, as on two branches, are told apart.
  using Place = std::pair<Spot, std::string>;

  // `needed` is how many injections each point should have, by fault.
  RarePoints(Duration time_scale, std::vector<int> needed)
      : time_scale_(time_scale), needed_(std::move(needed)) {}

  void note_visit(std::size_t fault, const Question& question, Time now);
  // `extra` is how much longer than a usual fault it lasts.
  void note_injection(std::size_t fault, const Question& question, int variant, Time now, Duration extra);

  // How many injections the point has had, if it needs more.
  [[nodiscard]] std::optional<int> lacks(std::size_t fault, const Question& question) const;
  // The variant to inject, if it is this trigger's turn. Only for a fault that could be injected now.
  std::optional<int> take_trigger(std::size_t fault, const Question& question, Time now);

  [[nodiscard]] bool all_met() const { return unmet().empty(); }
  // Each trigger has had a few turns since a point last got what it lacked.
  [[nodiscard]] bool tried_all() const { return turn_ - turn_of_progress_ >= 3 * turns_for_all_; }
  // Those at which that fault was never injected.
  [[nodiscard]] std::vector<Place> missed_by(std::size_t fault) const;

 private:
  struct Injection {
    std::size_t fault = 0;
    Place place;
    int variant = 0;
    Time recent_until{};
  };
  struct Record {
    std::map<std::size_t, int> injections;  // by the faults that could be injected here
    std::vector<Injection> triggers;        // the latest first
  };

  [[nodiscard]] std::vector<const Record*> unmet() const;
  void forget_old(Time now);
  void choose_trigger(Time now);

  Duration time_scale_;
  std::vector<int> needed_;
  std::map<Place, Record> records_;
  std::vector<Injection> recent_;
  std::optional<Injection> next_;
  Time next_until_{};
  std::size_t choices_ = 0;
  std::size_t turn_ = 0;
  std::size_t turn_of_progress_ = 0;
  std::size_t turns_for_all_ = 0;
};

}  // namespace lockstep::inline workload
