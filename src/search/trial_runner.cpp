#include "search/trial_runner.hpp"

#include "runtime/sim/sim_world.hpp"
#include "search/ttl_watch.hpp"
#include "targets/process/snapshots.hpp"
#include "trial/recorder.hpp"
#include "trial/run_trial.hpp"
#include "trial/target.hpp"
#include "workload/variation.hpp"
#include "workload/workload.hpp"

namespace lockstep::search {

TrialRunner::TrialRunner(const RunSpec& spec)
    : plan_(spec.plan),
      scenario_json_(scenario::resolved_json(plan_)),
      world_(sim::make_sim_world(spec.server_program, plan_.settings.layout)) {
  if (plan_.adapter) {
    snapshots_ = (spec.snapshots ? spec.snapshots : make_snapshots(plan_, spec.server_program))->borrow();
  } else {
    recipe_ = std::make_shared<lua::LuaRecipe>(spec.files, &spec.plan.workload());
  }
}

TrialResult TrialRunner::run(std::int64_t trial, Chooser& chooser, bool watches_ttls) {
  Decisions decisions;
  FunctionChooser recording([&](const Question& question) {
    const int answer = chooser.choose(question);
    if (answer != 0) decisions.push_back(decision_of(question, answer));
    return answer;
  });
  std::optional<VariedPlan> varied = draw_settings(plan_, recording);
  const Plan& plan = varied ? varied->plan : plan_;
  world_->begin_trial(recording, plan.settings.rules.time_scale());
  Recorder recorder({trial, world_->epoch_ms(), plan.settings.rules, scenario_json_}, plan.workload().checks,
                    plan_.policy, Recorder::Keeps::all);
  std::shared_ptr<Target> target = recipe_;
  if (plan_.adapter)
    target = make_process_target(*world_, init_options_of(plan_, plan.settings), snapshots_->simulation());
  // What the target spares is never asked, so that no chooser counts on the answer.
  FunctionChooser sparing(
      [&](const Question& question) { return target->spares(question) ? 0 : recording.choose(question); });
  TtlWatch ttls(*world_);
  TrialCounts counts = run_trial(*world_, sparing, plan, *target, [&](Event&& event) {
    if (watches_ttls) ttls.feed(event);
    recorder.feed(std::move(event));
  });

  TrialResult result = recorder.finish();
  result.ttl_remarks = std::move(ttls.remarks);
  result.injected = std::move(counts.injected);
  result.skipped_steps = counts.skipped_steps;
  result.clients = plan.settings.clients;
  if (varied) std::tie(result.varied, result.drawn_settings) = std::tie(varied->names, varied->settings);
  if (const auto note = target->note()) result.notes.push_back(*note);
  result.decisions = std::move(decisions);
  if (recipe_ && std::ranges::any_of(result.findings, &Findings::violations))
    result.scripts = recipe_->files().scripts;
  return result;
}

TrialResult TrialRunner::run_listening(std::int64_t trial, Chooser& chooser) {
  std::vector<Asked> asked;
  FunctionChooser listening([&](const Question& question) {
    const int answer = chooser.choose(question);
    asked.push_back(
        {decision_of(question, answer), question.options, question.chance, world_->now(), question.spot});
    return answer;
  });
  TrialResult result = run(trial, listening);
  result.asked = std::move(asked);
  return result;
}

void TrialRunner::add_ttl_remarks(TrialResult& result) {
  Scripted chooser(result.decisions);
  TrialResult again = run(result.header.trial, chooser, true);
  if (again.hash == result.hash) result.ttl_remarks = std::move(again.ttl_remarks);
}

}  // namespace lockstep::search
