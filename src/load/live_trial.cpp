#include "load/live_trial.hpp"

#include "os/interrupt.hpp"
#include "runtime/live/live_world.hpp"
#include "redis/managed/topologies.hpp"
#include "load/live_target.hpp"
#include "load/event_queue.hpp"
#include "trial/dry_run.hpp"
#include "load/external_server.hpp"
#include "trial/recorder.hpp"
#include "workload/workload.hpp"

namespace lockstep {
namespace {

// On the user's server, the plan moves under a prefix of its own.
std::unique_ptr<redis::Deployment> deploy_for(const Assignment& assignment, Plan& plan) {
  if (!assignment.external) return redis::deploy(assignment.server_program, plan.settings.layout);
  promise_orderly_end();
  return deploy_external(*assignment.external, plan);
}

// The note is not worth a wait after an interrupt, nor the loss of the report.
void add_note_on_clock(World& world, Played& played) {
  try {
    stop_if_overdue();
    if (const auto note = note_on_clock(world)) played.notes.push_back(*note);
  } catch (const Interrupted&) {
    return;
  }
}

}  // namespace

Played play_live(const Assignment& assignment, const LiveOptions& options) {
  constexpr Duration progress_interval = std::chrono::milliseconds(100);
  Plan plan = assignment.plan;
  const auto world = make_live_world(deploy_for(assignment, plan), options.jobs);
  fit_to_recipe(plan, assignment.files, *world);
  Cast cast(plan, assignment.files, *world);

  world->begin_trial(cast.chooser(), plan.settings.rules.span());
  options.on_time(Time());
  Recorder recorder({0, world->epoch_ms(), plan.settings.rules, resolved_json(plan)}, plan.workload().checks, plan.policy, Recorder::Keeps::latest, options.history);
  Conveyor conveyor([&](Event&& event) { recorder.feed(std::move(event)); });
  Time next_progress = progress_interval;
  auto landed = cast.play([&](Event&& event) {
    if (event.time >= next_progress) {
      options.on_time(cast.progress(event.time));
      next_progress = event.time + progress_interval;
    }
    conveyor.send(std::move(event));
  });
  conveyor.finish();
  Played played = recorder.finish();
  played.landed = std::move(landed);
  cast.add_notes(played);
  if (assignment.external) add_note_on_clock(*world, played);
  std::ranges::move(world->deployment()->notes(), std::back_inserter(played.notes));
  return played;
}

RecipeTraits interview_adapter(const Assignment& draft) {
  Plan plan = draft.plan;
  const auto world = make_live_world(deploy_for(draft, plan), 1);
  return interview(plan, *world);
}

}  // namespace lockstep
