#include "trial/run_trial.hpp"
#include "faults/injector.hpp"
#include "os/interrupt.hpp"
#include "runtime/scheduler/scheduled_process.hpp"
#include "workload/trial.hpp"

namespace lockstep {

std::vector<std::int64_t> run_trial(World& world, Chooser& chooser, const Plan& plan, Subject& subject,
                                      const std::function<void(Event&&)>& record,
                                      const std::function<void(Stage&, const Point&)>& foresee,
                                      Stretches* stretches) {
  Injector injector(plan.faults);
  Stage::Hooks hooks{.record = [&](Event&& event) {
 subject.observe(event);
 record(std::move(event));
}};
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
  if (const auto doubt = subject.doubt()) record({world.now(), Process::harness, *doubt});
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
