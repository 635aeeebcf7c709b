#include "search/trial_runner.hpp"

#include "runtime/sim/sim_world.hpp"
#include "trial/recorder.hpp"
#include "trial/run_trial.hpp"
#include "workload/variation.hpp"

namespace lockstep::search {
namespace {

// Leaves out the questions that the subject spares, so that no chooser counts on their answers.
class Sparing final : public Chooser {
 public:
  Sparing(Chooser& source, const Target& target) : source_(source), target_(target) {}

  int choose(const Question& question) override {
    return target_.spares(question) ? 0 : source_.choose(question);
  }

 private:
  Chooser& source_;
  const Target& target_;
};

}  // namespace

TrialRunner::TrialRunner(const RunSpec& run_spec)
    : plan_(run_spec.plan),
      scenario_json_(scenario::resolved_json(plan_)),
      world_(sim::make_sim_world(run_spec.server_program, plan_.settings.layout)),
      factory_(make_target_factory(run_spec)) {}

TrialResult TrialRunner::play(std::int64_t trial, Chooser& chooser) {
  Recording recording(chooser);
  std::optional<VariedPlan> varied = draw_settings(plan_, recording);
  const Plan& plan = varied ? varied->plan : plan_;
  world_->begin_trial(recording, plan.settings.rules.time_scale());
  Recorder recorder({trial, world_->epoch_ms(), plan.settings.rules, scenario_json_}, plan.workload().checks,
                    plan_.policy, Recorder::Keeps::all);
  const std::shared_ptr<Target> target = factory_->for_trial(*world_, plan.settings);
  Sparing sparing(recording, *target);
  auto landed =
      run_trial(*world_, sparing, plan, *target, [&](Event&& event) { recorder.feed(std::move(event)); });

  TrialResult trial_result = recorder.finish();
  trial_result.landed = std::move(landed);
  trial_result.clients = plan.settings.clients;
  if (varied)
    std::tie(trial_result.varied, trial_result.drawn_settings) = std::tie(varied->names, varied->settings);
  if (const auto note = target->note()) trial_result.notes.push_back(*note);
  trial_result.decisions = std::move(recording.decisions);
  if (std::ranges::any_of(trial_result.findings, &Findings::violations))
    trial_result.scripts = factory_->scripts();
  return trial_result;
}

TrialResult TrialRunner::play_listening(std::int64_t trial, Chooser& chooser) {
  Listening listening(chooser, *world_);
  TrialResult trial_result = play(trial, listening);
  trial_result.asked = std::move(listening.asked);
  return trial_result;
}

}  // namespace lockstep::search
