
#include "faults/injector.hpp"
#include "os/interrupt.hpp"
#include "runtime/sim/sim_world.hpp"
#include "targets/lua/lua_recipe.hpp"
#include "targets/process/snapshots.hpp"
#include "trial/decisions.hpp"
#include "trial/run_trial.hpp"
#include "trial/target.hpp"
#include "workload/driver.hpp"
#include "workload/usage.hpp"
#include "workload/workload.hpp"

namespace lockstep::inline trial {
namespace {

constexpr int dry_run_iterations = 14;

// Small and quick, with every function called and most calls served.
Settings dry_run_settings(const Plan& plan) {
  constexpr std::size_t most_keys = 17;
  Settings settings = plan.settings;
  Rules& rules = settings.rules;
  rules.keys.resize(std::min(rules.keys.size(), most_keys));
  rules.verifies = false;
  settings.key_choice = {};
  settings.hold = Duration::zero();
  plan.workload().prepare_dry_run(plan, rules.parameters);
  return settings;
}

// Returns the shortest lease that was granted.
std::optional<Duration> dry_run(const Plan& plan, const Settings& settings, World& world, Target& target) {
  const int iterations = plan.is_open("calls")
                             ? dry_run_iterations
                             : std::min(dry_run_iterations, settings.calls * settings.clients);
  std::optional<Duration> lease;
  const auto note_lease = [&](Event&& event) {
    target.observe(event);
    const auto* done = event.as<Complete>();
    if (done == nullptr || !done->lease || done->call.op->hold == OpSpec::Hold::extends) return;
    lease = std::min(lease.value_or(never), *done->lease);
  };

  // The same for every seed, so that the shards of a run agree on what they vary. Only faults that are
  // certain are injected, since a recipe may count on those.
  FunctionChooser chooser([](const Question& question) {
    const bool drawn = question.topic.nature == Nature::input || (question.fixed && question.chance >= 1);
    return drawn ? answer_by_chance(0, question, question.chance) : 0;
  });
  world.begin_trial(chooser, settings.rules.time_scale());
  std::vector<FaultSpec> faults = plan.faults;
  // They would leave the servers changed, for the run or for others.
  std::erase_if(faults,
                [](const FaultSpec& spec) { return spec.kind->on_servers || spec.kind->felt_by_others; });
  Injector injector(faults);
  const auto inject = [&](TrialContext& context, const Point& point) { injector.reach(context, point); };
  TrialContext context(world, chooser, settings.rules, settings.timeout, {note_lease, inject});
  blaming_recipe(target, [&] { drive_dry_run(context, settings, target, iterations); });
  return lease;
}

Usage usage_of_adapter(const Plan& plan, World& world) {
  Usage usage{.reads = plan.traits.reads, .reads_later_items = plan.traits.reads.contains("items")};
  // The run is for its leases, and a service takes long to start.
  if (!world.simulated() || (plan.traits.is_service && !plan.settings.rules.schema->has_sections))
    return usage;
  const Settings settings = dry_run_settings(plan);
  const auto target =
      make_process_target(world, init_options_of(plan, settings),
                          adapter::without_snapshots(init_options_of(plan, settings), plan.traits));
  usage.lease = dry_run(plan, settings, world, *target);
  return usage;
}

Usage usage_of_recipe(const Plan& plan, const lua::RecipeFiles& files, World& world) {
  lua::LuaRecipe recipe(files, &plan.workload());
  recipe.begin_dry_run();
  Usage usage;
  usage.lease = dry_run(plan, dry_run_settings(plan), world, recipe);
  usage.reads = recipe.fields_read();
  usage.reads_later_items = usage.reads.contains("later_items");
  usage.reads_all = usage.reads.contains("all");
  usage.drops_quantity = recipe.drops_quantity();
  return usage;
}

}  // namespace

void fit_to_recipe(Plan& plan, const lua::RecipeFiles& files, World& world) {
  std::optional<Usage> usage;
  try {
    if (plan.adapter) usage = usage_of_adapter(plan, world);
    if (needs_dry_run(plan)) usage = usage_of_recipe(plan, files, world);
  } catch (const Interrupted&) {
    // The run is then interrupted too, and reports that.
    return;
  }
  fit_to_usage(plan, usage);
}

RunSpec fitted_for_sim(RunSpec spec) {
  Plan& plan = spec.plan;
  promise_orderly_end();
  fit_to_recipe(plan, spec.files, *sim::make_sim_world(spec.server_program, plan.settings.layout));
  if (plan.adapter) spec.snapshots = make_snapshots(plan, spec.server_program);
  return spec;
}

}  // namespace lockstep::inline trial
