#pragma once

#include <map>
#include <set>

#include "runtime/core/world.hpp"
#include "scenario/scenario.hpp"
#include "workload/stretches.hpp"

namespace lockstep::load {

// For the faults of the plan whose times are not fixed by a selector. Null if there are none, or if it asks
// for no injections.
std::unique_ptr<Stretches> stretches_of(const Plan& plan);

// Decides a run in real time. Faults are injected by the clock, not by the command, so that their number does
// not depend on the load; and each spot in the recipe gets its share, however seldom it is reached.
class PacedChooser final : public Chooser {
 public:
  // It leaves to `stretches`, if there are any, which faults may be injected when.
  PacedChooser(const Plan& plan, const World& world, Stretches* stretches = nullptr);

  int choose(const Question& question) override;
  void count_iteration() override { ++iterations_; }
  // Of `min_iterations`; 1 without it.
  [[nodiscard]] double share_done() const;
  // Why the faults with a `chance` met too little in that time to prove anything, if they did.
  [[nodiscard]] std::optional<std::string> shortfall(Duration elapsed) const;

 private:
  struct ByChance {
    std::set<Spot> spots;
    std::int64_t injections = 0;
  };

  int answer_fixed(const Question& question);
  bool due(const Question& question);
  [[nodiscard]] int harsh_variant(const Question& question) const;

  const World& world_;
  Stretches* stretches_;
  bool open_ended_;
  std::uint64_t seed_;
  Duration time_scale_;
  Duration lead_in_;  // without faults, so that a script's bug shows as unexplained
  Time last_crash_;   // a new client's `setup` may heal damage that the recovery phase should find
  Duration first_gap_;
  Duration gap_;
  int min_injections_;
  std::map<std::string, ByChance, std::less<>> by_chance_;
  std::int64_t min_iterations_;
  std::int64_t iterations_ = 0;
  std::map<std::pair<std::uint64_t, Spot>, Time> next_injection_;  // by fault and spot
};

}  // namespace lockstep::load
