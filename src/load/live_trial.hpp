#pragma once

#include "history/file.hpp"
#include "trial/run_spec.hpp"
#include "trial/trial_result.hpp"

namespace lockstep::load {

struct LiveOptions {
  int jobs = 1;
  HistoryWriter* history = nullptr;
  std::function<void(Time)> on_time;  // told the trial's time at its start, and then now and again
};

// The one long trial of a run in real time.
TrialResult play_live(const RunSpec& run_spec, const LiveOptions& options);

// Starts the adapter of a draft on servers like those of its run, to learn its traits.
RecipeTraits interview_adapter(const RunSpec& draft);

}  // namespace lockstep::load
