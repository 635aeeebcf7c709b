// The load test: one long trial in real time, on lockstep's servers or the user's. Its events are judged as
// they come, on another thread, and only the latest are kept.
#pragma once

#include "history/file.hpp"
#include "scenario/scenario.hpp"
#include "trial/run_spec.hpp"
#include "trial/trial_result.hpp"

namespace lockstep::load {

struct LiveOptions {
  int jobs = 1;
  HistoryWriter* history = nullptr;
  std::function<void(Time)> on_time;  // told the trial's time at its start, and then now and again
};

// The one long trial of a run in real time.
TrialResult play_live(const RunSpec& spec, const LiveOptions& options);

// Starts the adapter of a draft on servers like those of its run, to learn its traits.
RecipeTraits read_adapter_traits(const RunSpec& draft);

// The fewest that a run in real time needs: its clients', and the harness's own.
std::int64_t connections_per_node(const Plan& plan);

// Raises the limit on open files. Throws EnvironmentError, with the number needed, if that is not enough.
void raise_file_limit_for(const Plan& plan);

}  // namespace lockstep::load
