#include "cli/run_flags.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "cli/publish.hpp"
#include "cli/server_flags.hpp"
#include "cli/shard_flag.hpp"
#include "os/cpu.hpp"
#include "scenario/library.hpp"

namespace lockstep::cli {
namespace {

bool is_adapters_file(const std::filesystem::path& operand) {
  return contains(
      name_list(".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".php", ".sh", ".go", ".java", ".jar"),
      operand.extension().string());
}

}  // namespace

const std::vector<Flag>& run_flags() {
  static const std::vector<Flag> flags = with_redis_flags({
      {"recipe", "RECIPE", "run this built-in recipe or file in place of the scenario's; may be repeated",
       true},
      {"adapter", "COMMAND", "run this adapter in place of the scenario's recipes; may be repeated", true},
      {"mode", "sim|live", "on a virtual clock, repeatably; or in real time"},
      {"faults", "FAULT,...|none", "faults or profiles, in place of the scenario's"},
      {"require", "CHECK,...", "the checks that decide the verdict"},
      {"clients", "N", "how many clients contend"},
      {"seed", "N", "in sim, the same seed gives the same trials"},
      {"trials", "N", "how many trials to run in sim"},
      {"duration", "D", "how long clients contend in live, such as 10s; in sim, a time budget"},
      {"exhaustive", "K", "try every trial with at most K unusual decisions"},
      {"sweep", "", "in live, inject each fault at each point of a call in turn"},
      {"fail-fast", "", "stop at the first failure"},
      {"set", "KEY=VALUE", "change any key of the scenario, such as lock.ttl=2s; may be repeated", true},
      {"server", "PROGRAM", "the server to start (default: redis-server); repeat it for a matrix", true},
      {"jobs", "N",
       "in sim, servers that play trials (default: the cores); in live, event loops (default: 1)"},
      {"shard", "I/N", "run the Ith of N parts of the trials, from 1; auto/N asks the CI engine for I"},
      baseline_flag(),
      margin_flag(),
      {"history", "some|all|none", "which trials to keep (default: the first few, and the witnesses')"},
      out_flag(),
  });
  return flags;
}

scenario::Overrides overrides_of(const Flags& flags) {
  return {.recipes = flags.values("recipe"),
          .adapters = flags.values("adapter"),
          .mode = flags.value("mode"),
          .faults = flags.value("faults"),
          .require = flags.value("require"),
          .clients = flags.value("clients"),
          .seed = flags.value("seed"),
          .trials = flags.value("trials"),
          .duration = flags.value("duration"),
          .exhaustive = flags.value("exhaustive"),
          .sets = flags.values("set"),
          .live_by_default = flags.has("redis"),
          .sweep = flags.has("sweep"),
          .sharded = flags.has("shard")};
}

run::RunOptions run_options(const Flags& flags) {
  constexpr int most_jobs = 256;
  const auto keeping =
      choice_named<run::Keeping>(flags.value("history").value_or("some"), "--history: unknown value");
  return {.jobs = flags.integer("jobs", 1, most_jobs).value_or(usable_cpus()),
          .loops = flags.integer("jobs", 1, most_jobs).value_or(1),
          .history = keeping,
          .fail_fast = flags.has("fail-fast"),
          .shard = shard_of(flags),
          .baseline = baseline_of(flags)};
}

std::vector<std::filesystem::path> scenario_files(const Flags& flags, std::string_view subcommand) {
  if (flags.operands().empty()) {
    throw InputError(fmt::format(
        "name a scenario, as in `lockstep {} demo`; `lockstep list` shows the built-in ones", subcommand));
  }
  std::vector<std::filesystem::path> files;
  for (const std::string& operand : flags.operands()) {
    if (operand.ends_with(".lua")) {
      throw InputError(
          fmt::format("{0} is a recipe, which needs a scenario, as in `lockstep {1} lock --recipe {0}`",
                      operand, subcommand));
    }
    if (flags.has("adapter") && is_adapters_file(operand)) {
      throw InputError(
          fmt::format("{} is no scenario; put the adapter's whole command in quotes: --adapter {}", operand,
                      shell_word(flags.values("adapter").back() + " " + shell_word(operand))));
    }
    std::ranges::move(scenario::find_scenarios(operand), std::back_inserter(files));
  }
  return files;
}

}  // namespace lockstep::cli
