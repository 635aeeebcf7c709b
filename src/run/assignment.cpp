#include "run/assignment.hpp"

#include "client/compile_errors.hpp"
#include "client/lua_recipe.hpp"
#include "redis/host.hpp"
#include "redis/permissions.hpp"
#include "run/capacity.hpp"
#include "run/guest.hpp"
#include "run/live_trial.hpp"
#include "run/replay_file.hpp"

namespace lockstep {
namespace {

struct Entry {
  const Scenario& scenario;
  const RecipeSource& source;
  RecipeTraits traits;
  RecipeFiles files;
  std::vector<Regression> regressions;
};

Plan plan_for(const Entry& entry, const redis::ServerInfo& server) {
  return entry.scenario.plan(entry.source, entry.traits, server);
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
    const Replay replay = read_replay(file);
    Plan recorded = plan_of(replay, plan.recipe, traits);
    // What fails a run is for today's scenario to say, and today's recipe needs today's options.
    recorded.settings.options = plan.settings.options;
    recorded.settings.prefix = plan.settings.prefix;
    recorded.policy = plan.policy;
    regressions.push_back(
        {file.lexically_normal(), replay.check, std::move(recorded), replay.trial, replay.decisions});
  }
  return regressions;
}

// Adapters are started once at the venue, which needs only its server.
std::vector<Entry> entries_of(const std::vector<Scenario>& scenarios, Assignment venue) {
  std::vector<Entry> entries;
  for (const Scenario& scenario : scenarios) {
    for (const RecipeSource& source : scenario.recipes()) {
      if (!source.adapter.empty()) {
        venue.plan = scenario.draft(source);
        make_room_for_clients(venue.plan);
        entries.push_back({scenario, source, interview_adapter(venue)});
        continue;
      }
      const LuaRecipe recipe(RecipeFiles::read(source.file));
      // For its errors, which should not wait for a server to be installed.
      const Plan plan = scenario.plan(source, recipe.traits(), {});
      make_room_for_clients(plan);
      entries.push_back({scenario, source, recipe.traits(), recipe.files(),
                         regressions_of(scenario, plan, recipe.traits())});
    }
  }
  return entries;
}

}  // namespace

void inspect_server(Assignment& assignment, const RecipeTraits& traits) {
  const redis::Server server({.program = assignment.server_program});
  redis::Socket socket(server.socket_path());
  assignment.server = server.info();
  assignment.missing_commands = missing_commands(socket, traits);
}

std::vector<Assignment> assign(const std::vector<Scenario>& scenarios,
                               const std::vector<std::string>& server_programs) {
  const std::vector<Entry> entries = entries_of(scenarios, {.server_program = server_programs.front()});
  std::vector<Assignment> assignments;
  for (const std::string& program : server_programs) {
    const redis::Server server({.program = program});
    redis::Socket socket(server.socket_path());
    for (const Entry& entry : entries) {
      compile_scripts(socket, entry.files);
      assignments.push_back({plan_for(entry, server.info()), entry.files, program, server.info(),
                             missing_commands(socket, entry.traits), entry.regressions});
    }
  }
  return assignments;
}

std::vector<Assignment> assign_as_guest(const std::vector<Scenario>& scenarios, const Visit& visit) {
  for (const Scenario& scenario : scenarios) refuse_sim(scenario);
  const redis::Endpoint host = redis::reach(visit.access.host);
  const redis::Access access{host, visit.access.allow_unconfined};
  const std::vector<Entry> entries = entries_of(scenarios, {.external = access});
  redis::Socket socket(host);
  const redis::ServerInfo info = redis::identify(socket, host).info;

  std::vector<Assignment> assignments;
  for (const Entry& entry : entries) {
    // Regressions are trials in `sim`, so they still need a server of ours.
    Assignment& assignment = assignments.emplace_back(
        Assignment{plan_for(entry, info), entry.files, "redis-server", info,
                   missing_commands(socket, entry.traits), entry.regressions, access});
    fit_for_visit(assignment, visit);
    if (!assignment.missing_commands.empty()) continue;
    check_welcome(assignment, entry.traits);
    compile_scripts(socket, entry.files);
  }
  return assignments;
}

}  // namespace lockstep
