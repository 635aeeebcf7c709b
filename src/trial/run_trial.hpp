// What every trial needs, in either world: a RunSpec says what to run, run_trial runs it, and a Recorder
// hashes, counts and judges its events. Every decision comes from the chooser that is passed in.
#pragma once

#include <functional>

#include "runtime/core/trial_context.hpp"
#include "runtime/core/world.hpp"
#include "trial/run_spec.hpp"
#include "workload/client.hpp"
#include "workload/plan.hpp"

namespace lockstep::inline workload {
class Stretches;
}

namespace lockstep::inline trial {

struct TrialCounts {
  std::vector<std::int64_t> injected;  // by the plan's faults
  std::int64_t skipped_steps = 0;      // as in TrialContext
};

// Runs one trial of the plan in a world that has begun it. `foresee` is shown each point before the faults
// are.
TrialCounts run_trial(World& world, Chooser& chooser, const Plan& plan, Target& target,
                      const std::function<void(Event&&)>& record,
                      const std::function<void(TrialContext&, const Point&)>& foresee = {},
                      Stretches* stretches = nullptr);

// Runs it, and puts the recipe's name before an InputError that lacks it.
void blaming_recipe(const Target& target, const std::function<void()>& work);

// Fits the plan to what its recipe reads and declares. To learn that, one client runs a few iterations in
// this world, which nobody judges. Begin the world's trial after it.
void fit_to_recipe(Plan& plan, const lua::RecipeFiles& files, World& world);

// The same for a run in `sim`, on a server of its own.
RunSpec fitted_for_sim(RunSpec spec);

}  // namespace lockstep::inline trial
