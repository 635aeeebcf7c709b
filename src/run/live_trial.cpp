#include "run/live_trial.hpp"

#include "live/live_world.hpp"
#include "redis/topologies.hpp"
#include "run/guest.hpp"
#include "run/paced_chooser.hpp"
#include "run/player.hpp"
#include "run/recorder.hpp"

namespace lockstep {

Played play_live(const Assignment& assignment, const LiveOptions& options) {
  constexpr Duration progress_interval = std::chrono::milliseconds(100);
  Plan plan = assignment.plan;
  const auto world =
      make_live_world(assignment.host ? deploy_as_guest(*assignment.host, plan)
                                      : redis::deploy(assignment.server_program, plan.settings.layout),
                      options.jobs);
  LuaRecipe recipe(assignment.files);
  PacedChooser chooser(plan, *world);

  world->begin_trial(chooser, plan.settings.rules.span());
  options.on_time(Time());
  Recorder recorder({0, world->epoch_ms(), plan.settings.rules, resolved_json(plan)}, plan.policy,
                    options.history);
  Time next_progress = progress_interval;
  auto landed = stage_trial(*world, chooser, plan, recipe, [&](Event&& event) {
    if (event.time >= next_progress) {
      options.on_time(event.time);
      next_progress = event.time + progress_interval;
    }
    recorder.feed(std::move(event));
  });
  Played played = recorder.finish();
  played.landed = std::move(landed);
  return played;
}

}  // namespace lockstep
