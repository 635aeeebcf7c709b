#pragma once

#include "scenario/scenario.hpp"
#include "world/chooser.hpp"

namespace lockstep {

// Decides one trial of a random search, from the plan's seed and the trial's index alone. Each trial has a
// mix of its own: how much clients think and hold, which faults strike and how often.
class SearchChooser final : public Chooser {
 public:
  SearchChooser(const Plan& plan, std::int64_t trial);

  int choose(const Question& question) override;

 private:
  std::uint64_t seed_;
  double fault_share_;
};

}  // namespace lockstep
