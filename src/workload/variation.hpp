#pragma once

#include "scenario/scenario.hpp"
#include "runtime/core/chooser.hpp"

// The settings that a trial draws. Each is a decision like any other, so it replays, and shrinks to its
// default.
namespace lockstep {

struct VariedPlan {
  Plan plan;
  std::vector<std::string> names;     // of `Plan::varied`: those that differ from their defaults
  std::vector<std::string> settings;  // as "stock.initial = 120"
};

// Nothing if the trial has the plan's own settings.
std::optional<VariedPlan> draw_settings(const Plan& plan, Chooser& chooser);

// The one trial of `live` cannot draw, so it gets the values that show the most.
void choose_live_settings(Plan& plan);

}  // namespace lockstep
