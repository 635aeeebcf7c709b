#pragma once

#include <unordered_map>
#include <vector>

#include "scenario/scenario.hpp"
#include "world/chooser.hpp"

namespace lockstep {

// What the search varies from trial to trial. Each can be left out, so that bench/ can measure its worth;
// with none, every question is answered at its asker's chance.
struct Techniques {
  bool sizes = true;       // fewer clients, and fewer turns
  bool tempo = true;       // how much clients think, hold and lag
  bool subsets = true;     // which faults strike, and how often
  bool focus = true;       // faults strike at a few places in the recipe's code, once at each
  bool priorities = true;  // some clients are slow throughout, and which ones changes a few times
};

// Decides one trial of a random search, from the plan's seed and the trial's index alone.
class SearchChooser final : public Chooser {
 public:
  // Every trial whose index is a multiple of this has all its clients and all their turns.
  static constexpr std::int64_t full_size_interval = 8;

  SearchChooser(const Plan& plan, std::int64_t trial, Techniques techniques = {});

  int choose(const Question& question) override;

 private:
  void draw_size(const Settings& settings);
  [[nodiscard]] bool has_left(const Label& label) const;
  int strike(const Question& question);
  int lag_by_priority(const Question& question);

  std::uint64_t seed_;
  Techniques techniques_;

  int seats_;
  int clients_;
  int first_seat_ = 0;  // from 0; the clients sit in a row from it, round the table
  int turns_;

  double fault_share_ = 1;
  double focus_share_ = 0;                         // of all pairs of a fault and a spot; 0: no focus
  std::unordered_map<std::uint64_t, int> visits_;  // of the pairs in focus

  std::vector<int> change_points_;  // counted in commands; empty: no priorities
  std::vector<int> demoted_;
  int commands_ = 0;
};

}  // namespace lockstep
