#pragma once

#include "runtime/core/world.hpp"
#include "trial/run_spec.hpp"

namespace lockstep::inline trial {

// Fits the plan to what its recipe reads and declares. To learn that, one client runs a few iterations in
// this world, which nobody judges. Begin the world's trial after it.
void fit_to_recipe(Plan& plan, const lua::RecipeFiles& files, World& world);

// The same for a run in `sim`, on a server of its own.
RunSpec fitted_for_sim(RunSpec spec);

}  // namespace lockstep::inline trial
