#include "trial/target.hpp"

#include "base/text.hpp"
#include "runtime/sim/sim_world.hpp"
#include "targets/http/http_protocol.hpp"
#include "targets/http/service.hpp"
#include "targets/process/adapter_protocol.hpp"
#include "targets/process/snapshots.hpp"
#include "trial/decisions.hpp"
#include "workload/driver.hpp"

namespace lockstep::inline trial {
namespace {

std::unique_ptr<World> begun_world(const Settings& settings, const std::string& server_program) {
  std::unique_ptr<World> world = sim::make_sim_world(server_program, settings.layout);
  Scripted chooser({});
  world->begin_trial(chooser, settings.rules.time_scale());
  return world;
}

void warm_up(Settings settings, World& world, Target& target) {
  // Enough for a JVM to compile what each command passes through.
  constexpr int commands_of_warm_up = 600;
  settings.clients = 3;
  settings.calls = 100;
  settings.think = Duration::zero();
  settings.hold = 2 * world.hop();
  settings.rules.verifies = false;
  // Clients contend, and no fault is injected.
  FunctionChooser chooser([](const Question& question) {
    return question.topic.nature == Nature::input ? answer_by_chance(0, question, question.chance) : 0;
  });
  std::optional<TrialContext> context;
  int commands = 0;
  const auto count = [&](Event&& event) {
    if (event.as<Exchange>() != nullptr && ++commands == commands_of_warm_up) context->begin_recovery();
  };
  context.emplace(world, chooser, settings.rules, settings.timeout, TrialContext::Hooks{count});
  drive_trial(*context, settings, target, nullptr);
}

}  // namespace

std::shared_ptr<adapter::SnapshotPool> make_snapshots(const Plan& plan, const std::string& server_program) {
  const auto settings = std::make_shared<const Settings>(plan.settings);
  return std::make_shared<adapter::SnapshotPool>(
      [options = init_options_of(plan, *settings), traits = plan.traits, settings, server_program] {
        return std::make_shared<adapter::Snapshots>(
            options, traits, [settings, server_program] { return begun_world(*settings, server_program); },
            [settings](World& world, Target& target) { warm_up(*settings, world, target); });
      });
}

adapter::InitOptions init_options_of(const Plan& plan, const Settings& settings) {
  const RecipeSource& source = plan.adapter.value();
  return {.name = printable(source.name),
          .command = source.adapter,
          .folder = source.file,
          .rules = settings.rules,
          .options = settings.options,
          .prefix = settings.prefix,
          .timeout = settings.timeout,
          .clients_per_process = settings.clients_per_process,
          .seed = plan.seed,
          .skewable = std::ranges::any_of(
              plan.faults, [](const FaultSpec& spec) { return spec.kind->effects.skews_clock; }),
          .layout = settings.layout,
          .processes = source.service ? source.service->instances
                                      : (settings.clients + settings.clients_per_process - 1) /
                                            settings.clients_per_process,
          .make_protocol = source.service ? service::make_http_protocol : adapter::make_adapter_protocol,
          .service = source.service,
          .servers = source.servers,
          .needs_scratch = source.service || plan.verify};
}

std::unique_ptr<Target> make_process_target(World& world, adapter::InitOptions init_options,
                                            std::optional<adapter::Simulation> simulation) {
  if (init_options.service)
    return std::make_unique<service::Service>(world, std::move(init_options), std::move(simulation));
  return std::make_unique<adapter::Adapter>(world, std::move(init_options), std::move(simulation));
}

RecipeTraits read_traits_in_sim(const Plan& draft, const std::string& server_program) {
  return adapter::read_traits_in_sim(*begun_world(draft.settings, server_program),
                                     init_options_of(draft, draft.settings));
}

}  // namespace lockstep::inline trial
