#include "trial/run_trial.hpp"

#include "base/text.hpp"
#include "faults/injector.hpp"
#include "os/interrupt.hpp"
#include "runtime/scheduler/scheduled_process.hpp"
#include "trial/command_verifier.hpp"
#include "workload/driver.hpp"
#include "workload/workload.hpp"

namespace lockstep::inline trial {

TrialCounts run_trial(World& world, Chooser& chooser, const Plan& plan, Target& target,
                      const std::function<void(Event&&)>& record,
                      const std::function<void(TrialContext&, const Point&)>& foresee, Stretches* stretches) {
  Injector injector(plan.faults);
  CommandVerifier* verifier = nullptr;
  TrialContext::Hooks hooks{.record = [&](Event&& event) {
    target.observe(event);
    if (verifier != nullptr) verifier->observe(event);
    record(std::move(event));
  }};
  if (!plan.faults.empty()) {
    hooks.inject = [&](TrialContext& context, const Point& point) {
      if (foresee) foresee(context, point);
      injector.reach(context, point);
    };
  }
  TrialContext context(world, chooser, plan.settings.rules, plan.settings.timeout, std::move(hooks));
  context.full_speed = world.simulated() && chooser.choose({{}, topics::full_speed}) != 0;
  std::optional<CommandVerifier> commands;
  if (plan.verify) verifier = &commands.emplace(context, plan, target);
  try {
    blaming_recipe(target, [&] { drive_trial(context, plan.settings, target, stretches, verifier); });
  } catch (const ResetFailed& failure) {
    context.record(Process::harness, Doubt{failure.what()});
  } catch (const Interrupted&) {
    // In `live` the one trial is all there is, so it is judged as far as it got, with its calls left open.
    if (world.simulated()) throw;
    context.record(Process::harness, Interruption{});
  }
  if (const auto doubt = target.doubt()) record({world.now(), Process::harness, *doubt});
  return {injector.injected(), context.skipped_steps};
}

void blaming_recipe(const Target& target, const std::function<void()>& work) {
  try {
    work();
  } catch (const scheduler::Unschedulable&) {
    throw;
  } catch (const InputError& error) {
    // The server and the protocol do not know whose command they choked on.
    const std::string& file = target.traits().file;
    const auto& workload = target.traits().workload->file;
    if (contains_text(error.what(), file) || (workload && contains_text(error.what(), workload->name))) throw;
    throw InputError(file + ": " + error.what());
  }
}

}  // namespace lockstep::inline trial
