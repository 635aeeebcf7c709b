
#include <fmt/format.h>

#include "base/text.hpp"
#include "scenario/written.hpp"

namespace lockstep::scenario {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_bytes_of_keys = std::size_t{32} << 20U;

struct ModeDefaults {
  std::int64_t clients;
  Duration ttl;

  Duration timeout;
};

ModeDefaults defaults_of(Mode mode) {
  if (mode == Mode::sim) return {.clients = 3, .ttl = 30s, .timeout = 5s};
  return {.clients = 8, .ttl = 100ms, .timeout = 1s};
}

std::vector<std::string> key_names(const Written& written, std::int64_t count) {
  if (count > 1 && !contains_text(written.key, "{n}")) {
    written.refuse("key",
                   fmt::format("the template \"{0}\" gives all {1} keys the same name; put {{n}} in it, "
                               "as in \"{0}:{{n}}\"",
                               written.key, count));
  }
  if (key_name(written.key, written.prefix, count).size() * static_cast<std::size_t>(count) >
      most_bytes_of_keys) {
    written.refuse(
        "keys", fmt::format("the names of {} keys would take over {} MiB; shorten `key` or `prefix`", count,
                            most_bytes_of_keys >> 20U));
  }
  std::vector<std::string> names;
  names.reserve(static_cast<std::size_t>(count));
  for (std::int64_t index = 0; index < count; ++index) {
    names.push_back(key_name(written.key, written.prefix, index));
  }
  return names;
}

}  // namespace

int client_count(const Written& written) {
  const std::int64_t fewest = written.workload->fewest_clients(written.parameters);
  return static_cast<int>(written.clients.value_or(std::max(defaults_of(written.mode).clients, fewest)));
}

std::int64_t trial_count(const Written& written, bool of_adapter) {
  if (written.mode == Mode::live) return 1;
  if (written.trials) return *written.trials;
  if (written.time_budget) return most_trials;
  if (written.exhaustive) return 250'000;
  return of_adapter ? 300 : 2'000;
}

void fill_in_settings(const Written& written, Plan& plan, bool draft) {
  const ModeDefaults defaults = defaults_of(written.mode);
  Settings& settings = plan.settings = {
      .workload = written.workload,
      .rules = {.schema = written.workload->schema,
                .ttl = written.ttl.value_or(defaults.ttl),
                .verifies = plan.traits.has(Op::verify),
                .simulated = written.mode == Mode::sim,
                .lease = written.lease.value_or(0s),
                .parameters = written.parameters},
      .mode = written.mode,
      .layout = written.layout,
      .clients = client_count(written),
      .clients_per_process = written.clients_per_process,
      .rate = written.pacing.rate,
      .warmup = written.pacing.warmup,
      .duration = written.pacing.warmup + written.pacing.duration,
      .min_iterations = written.pacing.min_iterations,
      .min_injections = written.sweep ? 0 : written.pacing.min_injections,
      .open_ended = written.mode == Mode::live && !written.sweep && !written.pacing.length_given,
      .think = written.think,
      .hold = written.hold,
      .timeout = written.timeout.value_or(defaults.timeout),
      .settle = written.settle,
      .keys_per_call = static_cast<int>(written.given.keys_per_call.value_or(1)),
      .prefix = written.prefix,
      .options = written.options,
  };
  Rules& rules = settings.rules;
  for (const ParameterSpec& spec : rules.schema->parameters) {
    if (!rules.parameters.has(spec))
      rules.parameters.slots.at(spec.slot) = plan.traits.declared.slots.at(spec.slot);
  }
  if (contains(written.workload->shared_keys, "grant_within"))
    rules.grant_within = written.grant_within.value_or(default_grant_within(rules));
  Given given = written.given;
  try {
    written.workload->configure(plan, given);
  } catch (const BadParameter& bad) {
    if (!draft) written.refuse(bad.key, bad.what());
  }
  rules.keys = key_names(written, given.keys.value_or(1));
  settings.key_choice = read_key_choice(written.table, std::ssize(settings.rules.keys));
  settings.calls =
      static_cast<int>(written.calls.value_or((written.exhaustive ? fewest_calls : default_calls)(settings)));
}

}  // namespace lockstep::scenario
