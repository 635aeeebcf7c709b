#pragma once

#include "trial/run_spec.hpp"
#include "trial/trial_result.hpp"
#include "runtime/core/world.hpp"

namespace lockstep {

// The code under test in a trial in real time, be it a recipe or an adapter, and who decides that trial.
class Cast {
 public:
  // Returns when an adapter's processes are ready. Begin the world's trial after it.
  Cast(const Plan& plan, const RecipeFiles& files, World& world);
  Cast(const Cast&) = delete;
  Cast& operator=(const Cast&) = delete;
  ~Cast();

  Chooser& chooser();
  // Returns the strikes, by the plan's faults.
  std::vector<std::int64_t> play(const std::function<void(Event&&)>& record);
  // How far into the plan's duration the trial is. A sweep goes by its strikes.
  [[nodiscard]] Time progress(Time now) const;
  
  void add_notes(Played& played) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Starts the plan's adapter once, to learn what it declares and whether its clock can be set.
RecipeTraits interview(const Plan& plan, World& world);

}  // namespace lockstep
