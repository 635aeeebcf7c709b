#pragma once

#include "runtime/core/chooser.hpp"
#include "scenario/scenario.hpp"

namespace lockstep::search {

// What the search varies from trial to trial. Each can be left out, so that bench/ can measure its worth;
// with none, every question is answered at its asker's chance.
struct Techniques {
  bool faultless = true;  // some trials have no fault
  bool one_fault = true;  // some have just one kind, and more of it

  static Techniques none() { return {false, false}; }
};

// Decides one trial of a random search, from the plan's seed and the trial's index alone.
class SearchChooser final : public Chooser {
 public:
  SearchChooser(const Plan& plan, std::int64_t trial, Techniques techniques = {});
  // With that kind of fault alone, and more of it; with none if it is empty. The name must outlive it.
  SearchChooser(const Plan& plan, std::int64_t trial, std::string_view only_fault);

  int choose(const Question& question) override;

 private:
  // From 0 to below the bound.
  [[nodiscard]] int draw(std::string_view purpose, int bound) const;
  [[nodiscard]] double chance_of_fault(const Question& question) const;

  std::uint64_t seed_;
  bool as_written_;
  bool faultless_ = false;
  bool strict_ = false;  // those two hold even for a fault whose chance the scenario sets
  std::string_view only_fault_;
};

}  // namespace lockstep::search
