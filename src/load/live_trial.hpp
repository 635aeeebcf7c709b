// The load test: one long trial in real time, on lockstep's servers or the user's. Its events are judged as
// they come, on another thread, and only the latest are kept.
#pragma once

#include "history/file.hpp"
#include "redis/managed/deployment.hpp"
#include "runtime/core/world.hpp"
#include "trial/run_spec.hpp"
#include "trial/trial_result.hpp"

namespace lockstep::load {

struct LiveOptions {
  int jobs = 1;
  HistoryWriter* history = nullptr;
  std::function<void(Time)> on_time;  // told the trial's time at its start, and then now and again
  bool ends_on_failure = false;       // unless it has a duration
};

// The one long trial of a run in real time.
TrialResult run_live(const RunSpec& spec, const LiveOptions& options);

// Starts the adapter of a draft on servers like those of its run, to learn its traits.
RecipeTraits read_adapter_traits(const RunSpec& draft);

// The fewest that a run in real time needs: its clients', and the harness's own.
std::int64_t connections_per_node(const Plan& plan);

// Raises the limit on open files. Throws EnvironmentError, with the number needed, if that is not enough.
void raise_file_limit_for(const Plan& plan);

// Leaves out the faults that came through a profile and must not be injected there, with a notice. Throws
// InputError for one that was named, and for a scenario that cannot run there.
void fit_for_external(RunSpec& run_spec, const ExternalOptions& external);

// Throws as `redis::admit` does, and EnvironmentError if the server would refuse what the harness will send,
// or as many connections.
void check_permitted(RunSpec& run_spec, const RecipeTraits& traits);

// The user's server for one run. Moves the plan's keys, and the selectors of them, under the run's own
// prefix.
std::unique_ptr<redis::Deployment> deploy_external(const redis::Access& access, Plan& plan);

// At the end of a run there: a note if the server's clock no longer shows the world's time.
std::optional<std::string> note_on_clock(World& world);

}  // namespace lockstep::load
