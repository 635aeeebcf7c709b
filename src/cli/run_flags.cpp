#include "cli/run_flags.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "cli/publish.hpp"
#include "cli/secrets.hpp"
#include "os/cpu.hpp"
#include "redis/transport/tls.hpp"
#include "redis/transport/url.hpp"
#include "scenario/library.hpp"
#include "targets/lua/lua_recipe.hpp"

namespace lockstep::cli {
namespace {

bool is_adapters_file(const std::filesystem::path& operand) {
  return contains(
      name_list(".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".php", ".sh", ".go", ".java", ".jar"),
      operand.extension().string());
}

constexpr std::array tls_flags = {"tls-ca", "tls-cert", "tls-key", "tls-name"};

std::shared_ptr<const redis::Tls> tls_of(const Flags& flags) {
  for (const char* name : tls_flags) {
    if (flags.value(name) == "") throw InputError(fmt::format("--{} is empty", name));
  }
  if (flags.has("tls-key") && !flags.has("tls-cert")) throw InputError("--tls-key needs --tls-cert");
  return std::make_shared<const redis::Tls>(
      redis::TlsOptions{.ca_file = flags.value("tls-ca").value_or(""),
                        .certificate_file = flags.value("tls-cert").value_or(""),
                        .key_file = flags.value("tls-key").value_or(""),
                        .server_name = flags.value("tls-name").value_or("")});
}

}  // namespace

const std::vector<Flag>& run_flags() {
  static const std::vector<Flag> flags = {
      {"recipe", "RECIPE",
       "run only this: a built-in recipe, a file, or an adapter that the scenario names; may be repeated",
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
       "in sim, servers that run trials (default: the cores); in live, event loops (default: 1)"},
      {"shard", "I/N", "run the Ith of N parts of the trials, from 1; auto/N asks the CI engine for I"},
      baseline_flag(),
      margin_flag(),
      {"history", "some|all|none", "which trials to keep (default: the first few, and the witnesses')"},
      out_flag(),
      {"redis", "URL",
       "run live on this server: redis://, rediss://, valkey://, valkeys:// or unix://. The password may be "
       "in LOCKSTEP_REDIS_PASSWORD"},
      {"allow-unconfined", "",
       "with --redis, run even if other people's keys could be changed, deleted or evicted"},
      {"allow-server-faults", "", "with --redis, allow faults that the server's other users would feel"},
      {"tls-ca", "FILE", "with rediss://, the authorities to trust (default: the system's)"},
      {"tls-cert", "FILE", "with rediss://, a client certificate"},
      {"tls-key", "FILE", "its key, unless that is in the same file"},
      {"tls-name", "NAME", "the name on the server's certificate, and for SNI (default: the URL's host)"},
  };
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
  const std::optional<int> jobs = flags.integer("jobs", 1, most_jobs);
  return {.jobs = jobs.value_or(usable_cpus()),
          .loops = jobs.value_or(1),
          .history = keeping,
          .fail_fast = flags.has("fail-fast"),
          .shard = shard_of(flags),
          .baseline = baseline_of(flags)};
}

std::string command_for_recipe(const std::string& file) {
  // Each built-in workload has a starter of its name.
  std::string starter = "lock";
  try {
    starter = lua::LuaRecipe(lua::RecipeFiles::read(file)).traits().workload->name();
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the run will say what is wrong with it
  }
  return fmt::format("lockstep run {} --recipe {}", starter, path_as_word(file));
}

std::vector<std::filesystem::path> scenario_files(const Flags& flags, std::string_view subcommand) {
  if (flags.operands().empty()) {
    throw InputError(fmt::format(
        "name a scenario, as in `lockstep {} demo`; `lockstep list` shows the built-in ones", subcommand));
  }
  std::vector<std::filesystem::path> files;
  for (const std::string& operand : flags.operands()) {
    if (operand.ends_with(".lua")) {
      throw InputError(fmt::format("{} is a recipe, which needs a scenario, as in `{}`", operand,
                                   command_for_recipe(operand)));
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

std::optional<ExternalOptions> external_options_of(const Flags& flags) {
  std::optional<redis::Url> url;
  if (const auto text = flags.value("redis")) url = redis::parse_url(*text);
  for (const char* name : tls_flags) {
    if (flags.has(name) && !(url && url->wants_tls))
      throw InputError(fmt::format("--{} needs --redis with a rediss:// or valkeys:// URL", name));
  }
  for (const std::string& program : flags.values("server")) {
    if (url) throw InputError("--server starts a server and --redis uses yours; give only one of them");
    if (contains_text(program, "://"))
      throw InputError("--server takes a program to start; for a server that is running, write --redis URL");
  }
  if (!url) return std::nullopt;
  if (url->wants_tls) url->endpoint.tls = tls_of(flags);
  if (url->endpoint.password.empty()) url->endpoint.password = password_from_environment();
  return ExternalOptions{{std::move(url->endpoint), flags.has("allow-unconfined")},
                         flags.has("allow-server-faults")};
}

}  // namespace lockstep::cli
