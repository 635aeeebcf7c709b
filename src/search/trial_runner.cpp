#include "search/trial_runner.hpp"

#include "workload/variation.hpp"
#include "runtime/sim/sim_world.hpp"
#include "trial/run_trial.hpp"
#include "trial/recorder.hpp"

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
  
  Recording recording(chooser);
  std::optional<VariedPlan> varied = draw_settings(plan_, recording);
  const Plan& plan = varied ? varied->plan : plan_;
  world_->begin_trial(recording, plan.settings.rules.span());
  Recorder recorder({trial, world_->epoch_ms(), plan.settings.rules, scenario_json_}, plan.workload().checks, plan_.policy, Recorder::Keeps::all);
  const std::shared_ptr<Subject> subject = target_->for_trial(*world_, plan.settings);
  Sparing sparing(recording, *subject);
  auto landed = run_trial(*world_, sparing, plan, *subject, [&](Event&& event) { recorder.feed(std::move(event)); });

  Played played = recorder.finish();
  played.landed = std::move(landed);
  played.clients = plan.settings.clients;
  if (varied) std::tie(played.varied, played.drawn_settings) = std::tie(varied->names, varied->settings);
  if (const auto note = subject->note()) played.notes.push_back(*note);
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





}  // namespace lockstep
