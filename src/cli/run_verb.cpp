#include <set>

#include <fmt/core.h>
#include <unistd.h>

#include "base/text.hpp"
#include "cli/flags.hpp"
#include "cli/progress.hpp"
#include "cli/publish.hpp"
#include "cli/shard_flag.hpp"
#include "report/columns.hpp"
#include "run/cpu.hpp"
#include "run/run.hpp"
#include "scenario/library.hpp"

namespace lockstep {
namespace {

constexpr std::string_view help = R"(Usage: lockstep run SCENARIO... [FLAG...]

Runs each recipe of each scenario against a private Redis server. A scenario is a TOML file, a folder
of them, or a built-in name (see `lockstep list`).

  lockstep run demo
  lockstep run lock --recipe ./my-lock.lua
  lockstep run stock --mode live --clients 50 --duration 10s)";

const std::vector<Flag>& known_flags() {
  static const std::vector<Flag> flags = {
      {"recipe", "NAME|FILE", "run this recipe in place of the scenario's; may be repeated", true},
      {"mode", "sim|live", "on a virtual clock, repeatably; or in real time"},
      {"faults", "A,B|none", "faults or profiles, in place of the scenario's"},
      {"require", "A,B", "the checks that decide the verdict"},
      {"clients", "N", "how many clients contend"},
      {"seed", "N", "in sim, the same seed gives the same trials"},
      {"trials", "N", "how many trials to run in sim"},
      {"duration", "D", "how long clients contend in live, such as 10s; in sim, a time budget"},
      {"exhaustive", "K", "try every trial with at most K unusual decisions"},
      {"fail-fast", "", "stop at the first failure"},
      {"set", "KEY=VALUE", "change any key of the scenario, such as lock.ttl=2s; may be repeated", true},
      {"server", "PROGRAM", "the server to start (default: redis-server); repeat it for a matrix", true},
      {"jobs", "N",
       "in sim, servers that play trials (default: the cores); in live, event loops (default: 1)"},
      {"shard", "I/N", "run the Ith of N parts of the trials, from 1; auto/N asks the CI engine for I"},
      baseline_flag(),
      margin_flag(),
      {"history", "some|all|none", "which trials to keep (default: the first few, and the witnesses')"},
      {"out", "DIR", "where the report goes (default: lockstep-out)"},
  };
  return flags;
}

std::vector<Scenario> load_scenarios(const Flags& flags) {
  if (flags.operands().empty())
    throw InputError("name a scenario, as in `lockstep run demo`; `lockstep list` shows the built-in ones");
  const Overrides overrides{.recipes = flags.values("recipe"),
                            .mode = flags.value("mode"),
                            .faults = flags.value("faults"),
                            .require = flags.value("require"),
                            .clients = flags.value("clients"),
                            .seed = flags.value("seed"),
                            .trials = flags.value("trials"),
                            .duration = flags.value("duration"),
                            .exhaustive = flags.value("exhaustive"),
                            .sets = flags.values("set")};
  std::vector<Scenario> scenarios;
  for (const std::string& operand : flags.operands()) {
    if (operand.ends_with(".lua")) {
      throw InputError(fmt::format(
          "{0} is a recipe, which needs a scenario, as in `lockstep run lock --recipe {0}`", operand));
    }
    for (const auto& file : find_scenarios(operand)) scenarios.push_back(Scenario::load(file, overrides));
  }
  return scenarios;
}

RunOptions run_options(const Flags& flags) {
  constexpr int most_jobs = 256;
  const std::string history = flags.value("history").value_or("some");
  const auto keeping = named<Keeping>(history);
  if (!keeping)
    throw InputError(
        fmt::format("--history: unknown value \"{}\"{}", history, suggestion(history, all_names<Keeping>())));
  return {.jobs = flags.integer("jobs", 1, most_jobs).value_or(usable_cpus()),
          .loops = flags.integer("jobs", 1, most_jobs).value_or(1),
          .history = *keeping,
          .fail_fast = flags.has("fail-fast"),
          .shard = shard_of(flags),
          .baseline = baseline_of(flags)};
}

// One of them would inherit the other's known violations.
void refuse_namesakes(const std::vector<Assignment>& assignments) {
  std::set<std::tuple<std::string, std::string, Mode, std::string>> names;
  for (const Assignment& assignment : assignments) {
    const Plan& plan = assignment.plan;
    if (names.emplace(plan.scenario, plan.recipe, plan.settings.mode, assignment.server_program).second)
      continue;
    throw InputError(fmt::format(
        "--baseline cannot tell two runs of {} in scenarios called {} apart; give the files different names",
        plan.recipe, plan.scenario));
  }
}

}  // namespace

Exit run_verb(const Arguments& arguments) {
  const Flags flags(arguments, known_flags());
  if (flags.print_help(help)) return Exit::pass;
  RunOptions options = run_options(flags);
  const std::vector<Scenario> scenarios = load_scenarios(flags);
  const std::vector<Assignment> assignments =
      assign(scenarios, flags.has("server") ? flags.values("server") : Arguments{"redis-server"});
  if (options.shard) refuse_unshardable(flags, scenarios);
  if (options.baseline) refuse_namesakes(assignments);
  Output output(flags.value("out").value_or("lockstep-out"));

  const Pen pen = Pen::for_descriptor(STDOUT_FILENO);
  for (const Scenario& scenario : scenarios) {
    for (const std::string& notice : scenario.notices())
      print(pen(scenario.name() + ": " + notice, Ink::yellow) + "\n");
  }

  Report report;
  const std::vector<RunReport>& reports = report.runs;
  for (const Assignment& assignment : assignments) {
    Progress progress(fmt::format("[{}/{}] {}  {}", reports.size() + 1, assignments.size(),
                                  assignment.plan.scenario, assignment.plan.recipe));
    options.on_progress = [&](double share) { progress.show(share); };
    run(assignment, options, output, report);
    progress.finish(name_of(reports.back().verdict));
    if (options.fail_fast && reports.back().verdict == Verdict::fail) break;
  }
  if (const auto left = std::ssize(assignments) - std::ssize(reports); left > 0) {
    report.runs.back().notes.push_back(fmt::format("--fail-fast left out {} after it", counted(left, "run")));
  }
  return publish(report, output);
}

}  // namespace lockstep
