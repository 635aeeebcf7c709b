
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
  const std::string& pattern = written.plan.key_template;
  const std::string& prefix = written.plan.settings.prefix;
  if (count > 1 && !contains_text(pattern, "{n}")) {
    written.refuse("key",
                   fmt::format("the template \"{0}\" gives all {1} keys the same name; put {{n}} in it, "
                               "as in \"{0}:{{n}}\"",
                               pattern, count));
  }
  if (key_name(pattern, prefix, count).size() * static_cast<std::size_t>(count) > most_bytes_of_keys) {
    written.refuse(
        "keys", fmt::format("the names of {} keys would take over {} MiB; shorten `key` or `prefix`", count,
                            most_bytes_of_keys >> 20U));
  }
  std::vector<std::string> names;
  names.reserve(static_cast<std::size_t>(count));
  for (std::int64_t index = 0; index < count; ++index) {
    names.push_back(key_name(pattern, prefix, index));
  }
  return names;
}

}  // namespace

int client_count(const Written& written) {
  const Settings& settings = written.plan.settings;
  const std::int64_t fewest = written.workload->fewest_clients(settings.rules.parameters);
  return static_cast<int>(written.clients.value_or(std::max(defaults_of(settings.mode).clients, fewest)));
}

std::int64_t trial_count(const Written& written, const RecipeSource& recipe) {
  if (written.plan.settings.mode == Mode::live) return 1;
  if (written.trials) return *written.trials;
  if (written.plan.time_budget) return most_trials;
  if (written.plan.exhaustive) return 250'000;
  if (recipe.service) return 150;
  return recipe.adapter.empty() ? 2'000 : 300;
}

void fill_in_settings(const Written& written, Plan& plan, bool draft) {
  Settings& settings = plan.settings;
  const ModeDefaults defaults = defaults_of(settings.mode);
  settings.workload = written.workload;
  settings.clients = client_count(written);
  settings.timeout = written.timeout.value_or(defaults.timeout);
  settings.keys_per_call = static_cast<int>(written.given.keys_per_call.value_or(1));
  Rules& rules = settings.rules;
  rules.schema = written.workload->schema;
  // Unless its locks are what is tested, a service has TTLs and timeouts of its own, of a few seconds at
  // most.
  const bool has_own_ttls = plan.traits.is_service && !rules.schema->has_sections;
  rules.ttl = written.ttl.value_or(has_own_ttls ? std::min(defaults.ttl, defaults.timeout) : defaults.ttl);
  rules.of_service = plan.traits.is_service;
  rules.verifies = plan.traits.has(Op::verify) || plan.verify != nullptr;
  rules.simulated = settings.mode == Mode::sim;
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
      static_cast<int>(written.calls.value_or((plan.exhaustive ? fewest_calls : default_calls)(settings)));
}

}  // namespace lockstep::scenario
