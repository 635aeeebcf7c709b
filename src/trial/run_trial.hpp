// What every trial needs, in either world: a RunSpec says what to run, run_trial runs it, and a Recorder
// hashes, counts and judges its events. Every decision comes from the chooser that is passed in.
#pragma once

#include <functional>

#include "runtime/core/trial_context.hpp"
#include "workload/client.hpp"
#include "workload/plan.hpp"

namespace lockstep::inline workload {
class Stretches;
}

namespace lockstep::inline trial {

// Runs one trial of the plan in a world that has begun it. Returns how often each of the plan's faults was
// injected. `foresee` is shown each point before the faults are.
std::vector<std::int64_t> run_trial(World& world, Chooser& chooser, const Plan& plan, Target& target,
                                    const std::function<void(Event&&)>& record,
                                    const std::function<void(TrialContext&, const Point&)>& foresee = {},
                                    Stretches* stretches = nullptr);

// Runs it, and puts the recipe's name before an InputError that lacks it.
void blaming_recipe(const Target& target, const std::function<void()>& work);

}  // namespace lockstep::inline trial
