#include "run/player.hpp"

#include "fault/injector.hpp"
#include "history/digest.hpp"
#include "live/live_world.hpp"
#include "report/picture.hpp"
#include "report/timeline.hpp"
#include "run/paced_chooser.hpp"
#include "sim/sim_world.hpp"
#include "workload/trial.hpp"

namespace lockstep {

const Findings* Played::findings_of(std::string_view check) const {
  const auto found = std::ranges::find(findings, check, [](const Findings& each) { return each.kind->name; });
  return found == findings.end() ? nullptr : &*found;
}

Player::Player(const Assignment& assignment)
    : plan_(assignment.plan),
      scenario_json_(resolved_json(plan_)),
      world_(
          (plan_.settings.mode == Mode::sim ? make_sim_world : make_live_world)(assignment.server_program)),
      recipe_(assignment.files) {}

Header Player::header_of(std::int64_t trial) const {
  return {trial, world_->epoch_ms(), plan_.settings.rules, scenario_json_};
}

Played Player::play(std::int64_t trial, Chooser& chooser) {
  constexpr std::size_t usual_events = 256;
  Recording recording(chooser);
  world_->begin_trial(recording, plan_.settings.rules.span());
  Played played{.header = header_of(trial)};
  played.events.reserve(usual_events);
  perform(
      played, recording,
      [&](Event event) -> const Event& { return played.events.emplace_back(std::move(event)); }, nullptr);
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

Played Player::play_live(HistoryWriter* history, const std::function<void(Time)>& on_time) {
  // Stories are told from the latest events, of which at least half this many are at hand.
  constexpr std::size_t most_recent = 200'000;
  constexpr Duration progress_interval = std::chrono::milliseconds(100);
  std::vector<Event> recent;
  recent.reserve(most_recent);
  Time next_progress{};
  LoadMeter meter;

  PacedChooser chooser(plan_, *world_);
  world_->begin_trial(chooser, plan_.settings.rules.span());
  Played played{.header = header_of(0)};
  if (history != nullptr) history->begin_trial(played.header);
  Timeline timeline;
  // A picture waits as long as its events are at hand, so that it shows how the holds ended.
  std::map<std::string_view, Violation> undrawn;
  const auto draw = [&] {
    for (const auto& [check, violation] : std::exchange(undrawn, {}))
      played.pictures[check] = picture_json({recent, played.header.rules, check, violation}, Telling::around);
  };
  const auto keep = [&](Event event) -> const Event& {
    if (history != nullptr) history->write(event);
    meter.feed(event);
    timeline.feed(event);
    if (event.time >= next_progress) {
      on_time(event.time);
      next_progress = event.time + progress_interval;
    }
    if (recent.size() == most_recent) {
      draw();
      recent.erase(recent.begin(), recent.begin() + most_recent / 2);
    }
    return recent.emplace_back(std::move(event));
  };
  perform(played, chooser, keep, [&](const Findings& findings) {
    played.stories[findings.kind->name] = tell(recent, findings.example.value(), Telling::around);
    undrawn[findings.kind->name] = findings.example.value();
  });
  played.load = meter.load();
  draw();
  played.timeline_json = timeline.json();
  return played;
}

void Player::perform(Played& played, Chooser& chooser, const std::function<const Event&(Event)>& keep,
                     Judge::OnExample on_example) {
  Judge judge(played.header, plan_.policy, std::move(on_example));
  Injector injector(plan_.faults);
  played.hash = mix(0, static_cast<std::uint64_t>(played.header.trial));
  const auto record = [&](Event fresh) {
    const Event& event = keep(std::move(fresh));
    played.hash = hash_event(played.hash, event);
    played.tally.feed(event);
    judge.feed(event);
  };
  Stage stage(*world_, chooser, played.header.rules, plan_.settings.timeout,
              {.record = record,
               .strike = [&](Stage& struck, const Point& point) { injector.reach(struck, point); }});
  try {
    play_trial(stage, plan_.settings, recipe_);
  } catch (const InputError& error) {
    // The server and the protocol do not know whose command they choked on.
    if (std::string_view(error.what()).find(files().name) != std::string_view::npos) throw;
    throw InputError(files().name + ": " + error.what());
  }
  played.findings = judge.finish();
  played.demand_exceeded = judge.demand_exceeded();
  played.landed = injector.landed();
}

}  // namespace lockstep
