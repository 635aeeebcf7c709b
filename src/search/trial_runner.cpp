#include "search/trial_runner.hpp"

#include "os/interrupt.hpp"
#include "faults/injector.hpp"
#include "history/digest.hpp"
#include "workload/variation.hpp"
#include "runtime/scheduler/scheduled_process.hpp"
#include "runtime/sim/sim_world.hpp"
#include "workload/trial.hpp"

namespace lockstep {
namespace {

// Leaves out the questions that the subject spares, so that no chooser counts on their answers.
class Sparing final : public Chooser {
 public:
  Sparing(Chooser& source, const Subject& subject) : source_(source), subject_(subject) {}

  int choose(const Question& question) override {
    return subject_.spares(question) ? 0 : source_.choose(question);
  }

 private:
  Chooser& source_;
  const Subject& subject_;
};

}  // namespace

Player::Player(const Assignment& assignment)
    : plan_(assignment.plan),
      scenario_json_(resolved_json(plan_)),
      world_(make_sim_world(assignment.server_program, plan_.settings.layout)),
      target_(make_target(assignment)) {}

Played Player::play(std::int64_t trial, Chooser& chooser) {
  constexpr std::size_t usual_events = 256;
  Recording recording(chooser);
  std::optional<VariedPlan> varied = draw_settings(plan_, recording);
  const Plan& plan = varied ? varied->plan : plan_;
  world_->begin_trial(recording, plan.settings.rules.span());
  Played played{.header = {trial, world_->epoch_ms(), plan.settings.rules, scenario_json_},
                .hash = mix(0, static_cast<std::uint64_t>(trial)),
                .clients = plan.settings.clients};
  if (varied) std::tie(played.varied, played.drawn_settings) = std::tie(varied->names, varied->settings);
  played.events.reserve(usual_events);
  Judge judge(played.header, plan_.policy);
  const std::shared_ptr<Subject> subject = target_->for_trial(*world_, plan.settings);
  const auto record = [&](Event&& fresh) {
    const Event& event = played.events.emplace_back(std::move(fresh));
    subject->observe(event);
    played.hash = hash_event(played.hash, event);
    played.tally.feed(event);
    judge.feed(event);
  };
  Sparing sparing(recording, *subject);
  played.landed = stage_trial(*world_, sparing, plan, *subject, record);
  if (const auto doubt = subject->doubt()) record({world_->now(), Process::harness, Doubt{*doubt}});
  if (const auto note = subject->note()) played.notes.push_back(*note);
  played.findings = judge.finish();
  played.demand_exceeded = judge.demand_exceeded();
  played.decisions = std::move(recording.decisions);
  if (std::ranges::any_of(played.findings, &Findings::violations)) played.scripts = target_->scripts();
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
                                      const std::function<void(Stage&, const Point&)>& foresee,
                                      Stretches* stretches) {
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
    blaming_recipe(subject, [&] { play_trial(stage, plan.settings, subject, stretches); });
  } catch (const Interrupted&) {
    // In `live` the one trial is all there is, so it is judged as far as it got, with its calls left open.
    if (world.simulated()) throw;
    stage.record(Process::harness, Interruption{});
  }
  return injector.landed();
}

void blaming_recipe(const Subject& subject, const std::function<void()>& play) {
  try {
    play();
  } catch (const scheduler::Unschedulable&) {
    throw;
  } catch (const InputError& error) {
    // The server and the protocol do not know whose command they choked on.
    const std::string& file = subject.traits().file;
    if (std::string_view(error.what()).find(file) != std::string_view::npos) throw;
    throw InputError(file + ": " + error.what());
  }
}

}  // namespace lockstep
