#include "load/live_trial.hpp"

#include "load/event_queue.hpp"
#include "load/external_server.hpp"
#include "load/live_target.hpp"
#include "os/interrupt.hpp"
#include "redis/managed/topologies.hpp"
#include "runtime/live/live_world.hpp"
#include "trial/dry_run.hpp"
#include "trial/recorder.hpp"
#include "workload/workload.hpp"

namespace lockstep::load {
namespace {

// On the user's server, the plan moves under a prefix of its own.
std::unique_ptr<redis::Deployment> deploy_for(const RunSpec& run_spec, Plan& plan) {
  if (!run_spec.external) return redis::deploy(run_spec.server_program, plan.settings.layout);
  promise_orderly_end();
  return deploy_external(*run_spec.external, plan);
}

// The note is not worth a wait after an interrupt, nor the loss of the report.
void add_note_on_clock(World& world, TrialResult& trial_result) {
  try {
    stop_if_overdue();
    if (const auto note = note_on_clock(world)) trial_result.notes.push_back(*note);
  } catch (const Interrupted&) {
    return;
  }
}

}  // namespace

TrialResult play_live(const RunSpec& run_spec, const LiveOptions& options) {
  constexpr Duration progress_interval = std::chrono::milliseconds(100);
  Plan plan = run_spec.plan;
  const auto world = live::make_live_world(deploy_for(run_spec, plan), options.jobs);
  fit_to_recipe(plan, run_spec.files, *world);
  LiveTarget live_target(plan, run_spec.files, *world);

  world->begin_trial(live_target.chooser(), plan.settings.rules.time_scale());
  options.on_time(Time());
  Recorder recorder({0, world->epoch_ms(), plan.settings.rules, scenario::resolved_json(plan)},
                    plan.workload().checks, plan.policy, Recorder::Keeps::latest, options.history);
  EventQueue queue([&](Event&& event) { recorder.feed(std::move(event)); });
  Time next_progress = progress_interval;
  auto landed = live_target.play([&](Event&& event) {
    if (event.time >= next_progress) {
      options.on_time(live_target.progress(event.time));
      next_progress = event.time + progress_interval;
    }
    queue.send(std::move(event));
  });
  queue.finish();
  TrialResult trial_result = recorder.finish();
  trial_result.landed = std::move(landed);
  live_target.add_notes(trial_result);
  if (run_spec.external) add_note_on_clock(*world, trial_result);
  std::ranges::move(world->deployment()->notes(), std::back_inserter(trial_result.notes));
  return trial_result;
}

RecipeTraits interview_adapter(const RunSpec& draft) {
  Plan plan = draft.plan;
  const auto world = live::make_live_world(deploy_for(draft, plan), 1);
  return read_traits(plan, *world);
}

}  // namespace lockstep::load
