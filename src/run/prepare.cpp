#include "run/prepare.hpp"

#include <fmt/format.h>

#include "load/live_trial.hpp"
#include "os/descriptor.hpp"
#include "redis/external/command_guard.hpp"
#include "redis/external/inspection.hpp"
#include "runtime/scheduler/scheduled_process.hpp"
#include "search/replay_file.hpp"
#include "targets/lua/compile_errors.hpp"
#include "targets/lua/lua_recipe.hpp"
#include "trial/target.hpp"

namespace lockstep::run {
namespace {

using scenario::Scenario;

struct Entry {
  Scenario scenario;
  RecipeSource source;
  RecipeTraits traits;
  lua::RecipeFiles files;
  std::vector<Regression> regressions;
  std::vector<std::string> not_tested;
  std::vector<std::string> notices;
};

Plan plan_for(const Entry& entry, const redis::ServerInfo& server) {
  Plan plan = entry.scenario.plan(entry.source, entry.traits, server);
  std::ranges::copy(entry.not_tested, std::back_inserter(plan.not_tested));
  return plan;
}

std::vector<std::string> missing_commands(redis::Socket& socket, const RecipeTraits& traits) {
  std::vector<std::string> missing = traits.needs;
  std::erase_if(missing, [&](const std::string& command) { return !redis::lacks_command(socket, command); });
  return missing;
}

std::vector<Regression> regressions_of(const Scenario& scenario, const Plan& plan,
                                       const RecipeTraits& traits) {
  std::vector<Regression> regressions;
  for (const auto& file : scenario.regressions()) {
    const search::Replay replay = search::read_replay(file);
    Plan recorded = search::plan_of(
        replay, plan.adapter.value_or(RecipeSource{.name = plan.recipe, .verify = plan.verify}), traits);
    // What fails a run is for today's scenario to say, and today's recipe needs today's options.
    recorded.settings.options = plan.settings.options;
    recorded.settings.prefix = plan.settings.prefix;
    recorded.policy = plan.policy;
    recorded.scenario_file = plan.scenario_file;
    regressions.push_back(
        {file.lexically_normal(), replay.check, std::move(recorded), replay.trial, replay.decisions});
  }
  return regressions;
}

// An adapter is started once at the venue, which needs only its server.
Entry live_entry(const Scenario& scenario, const RecipeSource& source, RunSpec where) {
  where.plan = scenario.draft(source);
  load::raise_file_limit_for(where.plan);
  Entry entry{scenario, source, load::read_adapter_traits(where)};
  if (!scenario.regressions().empty())
    entry.not_tested.emplace_back("regressions: an adapter replays them only in sim");
  return entry;
}

Entry fallen_back(const Scenario& scenario, const RecipeSource& source, const std::string& server_program,
                  const std::string& why) {
  Entry entry = live_entry(scenario.in_real_time(), source, {.server_program = server_program});
  entry.not_tested.push_back(fmt::format("virtual time: the {} ran in live, because it {}",
                                         source.service ? "service" : "adapter", why));
  entry.notices = {fmt::format("`{}` runs in live, because it {}", source.name, why)};
  std::ranges::copy(entry.scenario.notices(), std::back_inserter(entry.notices));
  return entry;
}

Entry sim_entry(const Scenario& scenario, const RecipeSource& source, const std::string& server_program) {
  const Plan draft = scenario.draft(source);
  raise_file_limit();
  RecipeTraits traits;
  try {
    traits = read_traits_in_sim(draft, server_program);
  } catch (const scheduler::Unschedulable& why) {
    if (!scenario.may_go_live()) throw refusal_of_sim(source, why.what(), scenario.needs_sim());
    return fallen_back(scenario, source, server_program, why.what());
  } catch (const InputError& error) {
    if (!scenario.may_go_live()) throw;
    // If the scheduler is not to blame, this throws the same.
    const std::string_view text = error.what();
    return fallen_back(scenario, source, server_program,
                       fmt::format("did not start there ({})", text.substr(0, text.find('\n'))));
  }
  return {scenario, source, traits, {}, regressions_of(scenario, scenario.plan(source, traits, {}), traits)};
}

RunSpec spec_of(const Entry& entry, const std::string& program, const redis::Server& server) {
  redis::Socket socket(server.socket_path());
  lua::compile_scripts(socket, entry.files);
  RunSpec spec{plan_for(entry, server.info()),         entry.files,      program, server.info(),
               missing_commands(socket, entry.traits), entry.regressions};
  spec.notices = entry.notices;
  if (!spec.plan.adapter || !entry.scenario.may_go_live()) return spec;
  spec.fall_back = [entry, program](const std::string& why) {
    return spec_of(fallen_back(entry.scenario, entry.source, program, why), program,
                   redis::Server({.program = program}));
  };
  return spec;
}

std::vector<Entry> entries_of(const std::vector<Scenario>& scenarios, const RunSpec& where) {
  std::vector<Entry> entries;
  for (const Scenario& scenario : scenarios) {
    for (const RecipeSource& source : scenario.recipes()) {
      if (!source.adapter.empty()) {
        entries.push_back(scenario.mode() == Mode::sim ? sim_entry(scenario, source, where.server_program)
                                                       : live_entry(scenario, source, where));
        continue;
      }
      const lua::LuaRecipe recipe(lua::RecipeFiles::read(source.file), &scenario.workload());
      // For its errors, which should not wait for a server to be installed.
      const Plan plan = scenario.plan(source, recipe.traits(), {});
      load::raise_file_limit_for(plan);
      entries.push_back({scenario, source, recipe.traits(), recipe.files(),
                         regressions_of(scenario, plan, recipe.traits())});
    }
  }
  return entries;
}

}  // namespace

InputError refusal_of_sim(const RecipeSource& source, const std::string& why, bool needs_sim) {
  return InputError(fmt::format("the {} `{}` cannot run in sim, because it {}. It can run with --mode live{}",
                                source.service ? "service" : "adapter", source.name, why,
                                needs_sim ? ", but without --exhaustive and --shard" : ""));
}

void inspect_server(RunSpec& spec, const RecipeTraits& traits) {
  const redis::Server server({.program = spec.server_program});
  redis::Socket socket(server.socket_path());
  spec.server = server.info();
  spec.missing_commands = missing_commands(socket, traits);
}

std::vector<RunSpec> prepare(const std::vector<Scenario>& scenarios,
                             const std::vector<std::string>& server_programs) {
  const std::vector<Entry> entries = entries_of(scenarios, {.server_program = server_programs.front()});
  std::vector<RunSpec> specs;
  for (const std::string& program : server_programs) {
    const redis::Server server({.program = program});
    for (const Entry& entry : entries) specs.push_back(spec_of(entry, program, server));
  }
  return specs;
}

std::vector<RunSpec> prepare_external(const std::vector<Scenario>& scenarios,
                                      const ExternalOptions& external) {
  for (const Scenario& scenario : scenarios) {
    if (scenario.mode() != Mode::sim) continue;
    throw InputError(
        fmt::format("{}: --redis cannot be used in sim, which sets the server's clock and empties it between "
                    "trials; pass --mode live, or leave --redis out",
                    scenario.name()));
  }
  const redis::Endpoint host = redis::reach(external.access.host);
  const redis::Access access{host, external.access.allow_unconfined};
  const std::vector<Entry> entries = entries_of(scenarios, {.external = access});
  redis::Socket socket(host);
  const redis::ServerInfo info = redis::identify(socket, host).info;

  std::vector<RunSpec> specs;
  for (const Entry& entry : entries) {
    // Regressions are trials in `sim`, so they still need a server of ours.
    RunSpec& spec =
        specs.emplace_back(RunSpec{plan_for(entry, info), entry.files, "redis-server", info,
                                   missing_commands(socket, entry.traits), entry.regressions, access});
    load::fit_for_external(spec, external);
    if (!spec.missing_commands.empty()) continue;
    load::check_permitted(spec, entry.traits);
    lua::compile_scripts(socket, entry.files);
  }
  return specs;
}

}  // namespace lockstep::run
