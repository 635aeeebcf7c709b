#pragma once

#include <boost/core/noncopyable.hpp>

#include "runtime/core/world.hpp"
#include "trial/run_spec.hpp"
#include "trial/trial_result.hpp"

namespace lockstep::load {

// The code under test in a trial in real time, be it a recipe or an adapter, and who decides that trial.
class LiveTarget : boost::noncopyable {
 public:
  // Returns when an adapter's processes are ready. Begin the world's trial after it.
  LiveTarget(const Plan& plan, const lua::RecipeFiles& files, World& world);
  ~LiveTarget();

  Chooser& chooser();
  // Returns the strikes, by the plan's faults.
  std::vector<std::int64_t> play(const std::function<void(Event&&)>& record);
  // How far into the plan's duration the trial is. A sweep goes by its strikes.
  [[nodiscard]] Time progress(Time now) const;

  void add_notes(TrialResult& trial_result) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Starts the plan's adapter once, to learn what it declares and whether its clock can be set.
RecipeTraits read_traits(const Plan& plan, World& world);

}  // namespace lockstep::load
