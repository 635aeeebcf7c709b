#pragma once

#include "scenario/scenario.hpp"
#include "world/chooser.hpp"

namespace lockstep {

// What the search varies from trial to trial. Each can be left out, so that bench/ can measure its worth;
// with none, every question is answered at its asker's chance.
struct Techniques {
  bool sizes = true;    // fewer clients, and fewer turns
  bool tempo = true;    // how much clients think, hold and lag
  bool unison = true;   // clients think alike, so that their calls keep colliding
  bool rates = true;    // how often faults strike: from never, or once, to all the time
  bool subsets = true;  // which faults strike

  static Techniques none() { return {false, false, false, false, false}; }
};

// Decides one trial of a random search, from the plan's seed and the trial's index alone.
class SearchChooser final : public Chooser {
 public:
  // Every trial whose index is a multiple of this has all its clients and all their turns.
  static constexpr std::int64_t full_size_interval = 8;

  SearchChooser(const Plan& plan, std::int64_t trial, Techniques techniques = {});

  int choose(const Question& question) override;

 private:
  enum class Unison : std::uint8_t {
    none,
    same_draws,  // in a given turn, all clients think as long as each other
    same_pace,   // every pause for thought is the same
    bursts,      // the same, but only before some turns
  };

  [[nodiscard]] std::uint64_t dice(std::string_view purpose) const { return mix(seed_, hash_text(purpose)); }
  void draw_size(const Settings& settings);
  void draw_faults(const std::vector<FaultSpec>& listed);

  [[nodiscard]] bool has_left(const Label& label) const;
  [[nodiscard]] int think_in_unison(Question question) const;
  int strike(const Question& question);

  std::uint64_t seed_;
  Techniques techniques_;
  bool as_written_;
  bool faultless_ = false;
  Unison unison_ = Unison::none;

  int seats_;
  int clients_;
  int first_seat_ = 0;  // from 0; the clients sit in a row from it, round the table
  int turns_;

  std::vector<std::string_view> resting_faults_;  // their kinds do not strike in this trial
  double fault_rate_ = 1;                         // times the asker's chance
  std::int64_t strikes_left_ = INT64_MAX;
};

}  // namespace lockstep
