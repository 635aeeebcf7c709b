#include "run/player.hpp"

#include "base/interrupt.hpp"
#include "fault/injector.hpp"
#include "history/digest.hpp"
#include "sim/sim_world.hpp"
#include "workload/trial.hpp"

namespace lockstep {

Player::Player(const Assignment& assignment)
    : plan_(assignment.plan),
      scenario_json_(resolved_json(plan_)),
      world_(make_sim_world(assignment.server_program, plan_.settings.layout)),
      recipe_(assignment.files) {}

Played Player::play(std::int64_t trial, Chooser& chooser) {
  constexpr std::size_t usual_events = 256;
  Recording recording(chooser);
  world_->begin_trial(recording, plan_.settings.rules.span());
  Played played{.header = {trial, world_->epoch_ms(), plan_.settings.rules, scenario_json_},
                .hash = mix(0, static_cast<std::uint64_t>(trial))};
  played.events.reserve(usual_events);
  Judge judge(played.header, plan_.policy);
  played.landed = stage_trial(*world_, recording, plan_, recipe_, [&](Event&& fresh) {
    const Event& event = played.events.emplace_back(std::move(fresh));
    played.hash = hash_event(played.hash, event);
    played.tally.feed(event);
    judge.feed(event);
  });
  played.findings = judge.finish();
  played.demand_exceeded = judge.demand_exceeded();
  played.decisions = std::move(recording.decisions);
  if (std::ranges::any_of(played.findings, &Findings::violations)) played.scripts = files().scripts;
  return played;
}

Played Player::play_listening(std::int64_t trial, Chooser& chooser) {
  Listening listening(chooser, *world_);
  Played played = play(trial, listening);
  played.asked = std::move(listening.asked);
  return played;
}

std::vector<std::int64_t> stage_trial(World& world, Chooser& chooser, const Plan& plan, Subject& subject,
                                      std::function<void(Event&&)> record,
                                      const std::function<void(Stage&, const Point&)>& foresee) {
  Injector injector(plan.faults);
  Stage::Hooks hooks{.record = std::move(record)};
  if (!plan.faults.empty()) {
    hooks.strike = [&](Stage& struck, const Point& point) {
      if (foresee) foresee(struck, point);
      injector.reach(struck, point);
    };
  }
  Stage stage(world, chooser, plan.settings.rules, plan.settings.timeout, std::move(hooks));
  try {
    play_trial(stage, plan.settings, subject);
  } catch (const Interrupted&) {
    // In `live` the one trial is all there is, so it is judged as far as it got, with its calls left open.
    if (world.simulated()) throw;
    stage.record(Process::harness, Interruption{});
  } catch (const InputError& error) {
    // The server and the protocol do not know whose command they choked on.
    const std::string& file = subject.traits().file;
    if (std::string_view(error.what()).find(file) != std::string_view::npos) throw;
    throw InputError(file + ": " + error.what());
  }
  return injector.landed();
}

}  // namespace lockstep
