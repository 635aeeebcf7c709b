#include <algorithm>

#include <fmt/format.h>

#include "cli/progress.hpp"
#include "cli/publish.hpp"
#include "cli/run_flags.hpp"
#include "compare/compare.hpp"
#include "report/columns.hpp"
#include "run/prepare.hpp"

namespace lockstep::cli {
namespace {

std::vector<Flag> known_flags() {
  const std::map<std::string, std::string> reworded = {
      {"clients", "how many clients contend under load"},
      {"trials", "how many trials to run in sim, for each recipe and fault"},
      {"duration", "how long each run in live lasts, such as 2s"},
      {"server", "the server to start (default: redis-server)"},
      {"history", "which trials to keep (default: as for run, but none under load)"},
  };
  std::vector<Flag> flags = {
      {"repeats", "N", "how often each recipe runs under load (default: 5; with fewer, all tie)"},
      {"vary", "KEY=A,B|none", "draw curves over clients, keys or rate, such as rate=500,2000"},
  };
  for (Flag flag : run_flags()) {
    if (contains(name_list("mode", "exhaustive", "sweep", "fail-fast", "shard", "baseline", "margin"),
                 flag.name))
      continue;
    if (reworded.contains(flag.name)) flag = {flag.name, flag.value, reworded.at(flag.name)};
    flags.push_back(std::move(flag));
  }
  return flags;
}

std::vector<std::string> notices_of(const compare::Compared& compared, const compare::ComparePlan& plan) {
  std::vector<std::string> notices = compared.sim.value_or(compared.live).notices();
  // The runs share their server, so the first to remark on it speaks for all.
  const auto first = std::ranges::find_if(
      plan.entries, [](const compare::ComparisonRun& entry) { return !entry.spec.notices.empty(); });
  if (first != plan.entries.end()) std::ranges::copy(first->spec.notices, std::back_inserter(notices));
  return notices;
}

Exit perform_compare(const Flags& flags) {
  const run::RunOptions options = run_options(flags);
  const auto files = scenario_files(flags, "compare");
  if (files.size() > 1)
    throw InputError(fmt::format("a comparison takes one scenario, but that names {}", files.size()));
  const compare::Compared compared = compare::load_compared(files.front(), overrides_of(flags),
                                                            {flags.value("repeats"), flags.value("vary")});
  const std::optional<ExternalOptions> external = external_options_of(flags);
  const compare::ComparePlan plan =
      compare::plan_comparison(compared, [&](const scenario::Scenario& scenario) {
        if (external && scenario.mode() == Mode::live) return run::prepare_external({scenario}, *external);
        return run::prepare({scenario}, {flags.value("server").value_or("redis-server")});
      });
  OutFolder out(out_path(flags));

  for (const std::string& notice : notices_of(compared, plan))
    print_line(plan.blank.scenario + ": " + notice, report::Color::yellow);

  const report::Report report =
      compare::compare(plan, options, [&](const RunSpec& spec, run::RunOptions own, report::Report& so_far) {
        run_with_progress(spec, own, out, so_far, plan.entries.size());
      });
  return publish(report, out);
}

}  // namespace

Subcommand compare_command() {
  return {
      .name = "compare",
      .summary = "Set recipes side by side: what each survives, and how fast it is",
      .operands = "SCENARIO",
      .description =
          R"(Sets a scenario's recipes side by side: which checks survive which fault, and speed, tail latency and
fairness under load. It recommends only a recipe that was shown to be safe, which takes 100 trials or more
for each fault. The exit status is 0 if one was, 1 if all are unsafe, and otherwise 3.)",
      .examples = {{"Three ways to deduct stock", "compare compare/stock"},
                   {"Your lock beside a built-in one",
                    "compare lock --recipe lock/set-nx --recipe ./my-lock.lua"},
                   {"Curves over the number of clients",
                    "compare waiting-lock --recipe lock/polling --recipe lock/fair --vary clients=2,8,32"},
                   {"Latency against load", "compare compare/limiters --vary rate=1000,4000,16000"}},
      .flags = known_flags(),
      .perform = perform_compare};
}

}  // namespace lockstep::cli
