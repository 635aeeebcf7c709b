#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/progress.hpp"
#include "cli/publish.hpp"
#include "cli/run_flags.hpp"
#include "os/interrupt.hpp"
#include "report/columns.hpp"
#include "run/prepare.hpp"

namespace lockstep::cli {
namespace {

using scenario::Scenario;

// One of them would inherit the other's known violations.
void refuse_same_names(const std::vector<RunSpec>& specs) {
  std::set<std::tuple<std::string, std::string, Mode, std::string>> names;
  for (const RunSpec& spec : specs) {
    const Plan& plan = spec.plan;
    if (names.emplace(plan.scenario, plan.recipe, plan.settings.mode, spec.server_program).second) continue;
    throw InputError(fmt::format(
        "--baseline cannot tell two runs of {} in scenarios called {} apart; give the files different names",
        plan.recipe, plan.scenario));
  }
}

// The signal may have come too late to cut this run short, but what was left out must not count as passed.
void mark_interrupted(RunReport& last, std::int64_t left_out) {
  last.interrupted = true;
  if (left_out == 0) return;
  const bool failed = last.verdict == Verdict::fail;
  (failed ? last.notes : last.reasons)
      .push_back(fmt::format("the interrupt left out {} after it", counted(left_out, "run")));
  if (!failed) last.verdict = Verdict::inconclusive;
}

Exit perform_run(const Flags& flags) {
  run::RunOptions options = run_options(flags);
  std::vector<Scenario> scenarios;
  for (const auto& file : scenario_files(flags, "run"))
    scenarios.push_back(Scenario::load(file, overrides_of(flags)));
  const std::optional<ExternalOptions> external = external_options_of(flags);
  const Arguments servers = flags.has("server") ? flags.values("server") : Arguments{"redis-server"};
  const std::vector<RunSpec> specs =
      external ? run::prepare_external(scenarios, *external) : run::prepare(scenarios, servers);
  if (options.shard) refuse_unshardable(flags, scenarios);
  if (options.baseline) refuse_same_names(specs);
  OutFolder out(out_path(flags));

  // One line is for the progress, although a short run shows none.
  report::TerminalOptions terminal{.verbose = flags.has("verbose"), .other_lines = 1};
  Progress progress(specs.size(), terminal.verbose);
  options.on_notice = [&](const std::string& line) {
    progress.make_way();
    print_line(line, report::Color::yellow);
    ++terminal.other_lines;
  };
  for (const Scenario& scenario : scenarios) {
    for (const std::string& notice : scenario.notices()) options.on_notice(scenario.name() + ": " + notice);
  }
  std::set<std::string> told;
  for (const RunSpec& spec : specs) {
    for (const std::string& notice : spec.notices) {
      const std::string line = spec.plan.scenario + ": " + notice;
      if (told.insert(line).second) options.on_notice(line);
    }
  }

  report::Report report;
  const std::vector<RunReport>& reports = report.runs;
  for (const RunSpec& spec : specs) {
    try {
      progress.run(spec, options, out, report);
    } catch (const Interrupted&) {
      // Its servers or adapters were still starting. The runs before it get their report.
      if (reports.empty()) throw;
      break;
    }

    if (interrupt_signal() != 0) break;
    if (options.fail_fast && reports.back().verdict == Verdict::fail) break;
  }
  progress.make_way();
  const auto left = std::ssize(specs) - std::ssize(reports);
  if (interrupt_signal() != 0) {
    mark_interrupted(report.runs.back(), left);
  } else if (left > 0) {
    report.runs.back().notes.push_back(fmt::format("--fail-fast left out {} after it", counted(left, "run")));
  }
  return publish(report, out, terminal);
}

}  // namespace

Subcommand run_command() {
  std::vector<Flag> flags = run_flags();
  flags.push_back(verbose_flag());
  return {
      .name = "run",
      .summary = "Run scenarios against a private Redis server, and judge them",
      .operands = "SCENARIO...",
      .description =
          R"(Runs each recipe of each scenario against a private Redis server, or with --redis against yours. A
scenario is a TOML file, a folder of them, or a built-in name (see `lockstep list`).)",
      .examples = {{"A broken lock, caught beside a sound one", "run demo"},
                   {"Your own lock, under every client fault", "run lock --recipe ./my-lock.lua"},
                   {"Other faults, and another TTL", "run lock --faults gc-pause,delay --set lock.ttl=2s"},
                   {"A load test, in real time",
                    "run stock --mode live --clients 50 --faults none --duration 10s"}},
      .flags = std::move(flags),
      .perform = perform_run};
}

}  // namespace lockstep::cli
