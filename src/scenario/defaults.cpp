#include "scenario/defaults.hpp"

#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "base/scan.hpp"

namespace lockstep::scenario {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_bytes_of_keys = std::size_t{32} << 20U;
constexpr double fewest_default_calls = 12;
constexpr double most_default_calls = 400;

struct ModeDefaults {
  std::int64_t clients;
  Duration ttl;
  Duration window;
  Duration timeout;
};

ModeDefaults defaults_of(Mode mode) {
  if (mode == Mode::sim) return {.clients = 3, .ttl = 30s, .window = 10s, .timeout = 5s};
  return {.clients = 8, .ttl = 100ms, .window = 100ms, .timeout = 1s};
}

std::vector<std::string> key_names(const Written& written, std::int64_t count) {
  if (count > 1 && written.key.find("{n}") == std::string::npos) {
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

// One key more than a call takes, so that calls overlap in part.
std::int64_t default_keys(int keys_per_call) { return keys_per_call >= 2 ? keys_per_call + 1 : 1; }

void fill_lock(const Written& written, const std::string& recipe, const RecipeTraits& traits,
               Settings& settings) {
  settings.keys_per_call = static_cast<int>(written.keys_per_call.value_or(traits.joint ? 2 : 1));
  if (settings.keys_per_call >= 2 && !traits.joint) {
    written.refuse(
        "keys_per_call",
        fmt::format("keys_per_call is {}, but {} is not a joint lock; if it takes all of lock.keys, "
                    "give it `joint = true`, and otherwise set keys_per_call = 1",
                    settings.keys_per_call, recipe));
  }
  const std::int64_t keys = written.keys.value_or(default_keys(settings.keys_per_call));
  if (keys < settings.keys_per_call) {
    written.refuse("keys", fmt::format("{} is a joint lock and takes 2 keys per call, but keys is only {}; "
                                       "raise keys, or set keys_per_call = 1",
                                       recipe, keys));
  }
  Rules& rules = settings.rules;
  rules.keys = key_names(written, keys);
  rules.permits = static_cast<int>(written.permits);
  rules.grant_within = written.grant_within.value_or(default_grant_within(rules));
  settings.wait = written.wait.value_or(traits.waits ? default_wait(rules) : 0s);
  settings.waits = traits.waits && settings.wait > 0s;
}

void check_stock_functions(const Written& written, const std::string& recipe, const RecipeTraits& traits) {
  const auto need = [&](bool asked, std::string_view key, Op op) {
    if (!asked || traits.has(op)) return;
    written.refuse(key, fmt::format("{0} needs a `{1}` function, and {2} has none; write one, or drop {0}",
                                    key, name_of(op), recipe));
  };
  need(written.refund_share > 0, "refund_share", Op::refund);
  need(written.refund_share > 0, "refund_share", Op::deduct);
  need(written.keys_per_call.value_or(1) >= 2, "keys_per_call", Op::deduct);
  need(written.per_user > 0, "per_user", Op::deduct);
  if (traits.has(Op::transfer) && written.keys == 1) {
    written.refuse("keys", fmt::format("{} has a `transfer` function, which needs keys = 2 or more", recipe));
  }
}

void fill_stock(const Written& written, const RecipeTraits& traits, Settings& settings) {
  settings.keys_per_call = static_cast<int>(written.keys_per_call.value_or(1));
  const std::int64_t accounts = traits.has(Op::transfer) ? 3 : 1;
  settings.rules.keys =
      key_names(written, written.keys.value_or(std::max(accounts, default_keys(settings.keys_per_call))));
  settings.rules.per_user = written.per_user;
  settings.initial = written.initial;
  settings.max_quantity = written.max_quantity;
  settings.quantities = written.quantities;
  settings.retry_unknown = written.retry_unknown;
  settings.users = written.users;
  settings.refund_share = written.refund_share;
  settings.duplicate_share = written.duplicate_share;
}

void fill_limiter(const Written& written, const std::string& recipe, const RecipeTraits& traits,
                  Settings& settings) {
  const auto contract = written.contract ? written.contract : traits.contract;
  if (!contract) {
    written.refuse("contract",
                   fmt::format("{} does not say what it promises; put contract = \"sliding\" (or \"fixed\", "
                               "\"aligned\", \"bucket\", \"weighted\") in the recipe, or under [limiter]",
                               recipe));
  }
  Rules& rules = settings.rules;
  rules.keys = key_names(written, written.keys.value_or(1));
  rules.contract = *contract;
  rules.limit = written.limit;
  rules.window = written.window.value_or(defaults_of(written.mode).window);
  rules.burst = written.burst.value_or(written.limit);
  rules.resolution = written.resolution;
  settings.max_cost = written.max_cost;

  const bool by_burst = rules.contract == Contract::bucket;
  const std::int64_t capacity = by_burst ? rules.burst : rules.limit;
  if (settings.max_cost > capacity) {
    written.refuse("max_cost",
                   fmt::format("max_cost is {}, but with a {} of {}, {} could never admit such a call",
                               settings.max_cost, by_burst ? "burst" : "limit", capacity, recipe));
  }
}

// As few as can exceed the supply, since each call multiplies the trials.
int default_exhaustive_calls(const Settings& settings) {
  const Rules& rules = settings.rules;
  double supply = 0;
  if (rules.workload == Workload::stock) {
    supply =
        static_cast<double>(settings.initial) / (settings.quantities.empty() ? 1 : mean_quantity(settings));
  } else if (rules.workload == Workload::limiter) {
    supply = static_cast<double>(std::max(rules.limit, rules.burst));
  }
  return static_cast<int>(std::clamp(std::floor(supply / settings.clients) + 1, 2.0, most_default_calls));
}

}  // namespace

// One pass, so that braces in the prefix stay as they are.
std::string key_name(std::string_view pattern, std::string_view prefix, std::int64_t index) {
  std::string name;
  while (!pattern.empty()) {
    if (take_prefix(pattern, "{n}")) {
      name += std::to_string(index);
    } else if (take_prefix(pattern, "{prefix}")) {
      name += prefix;
    } else {
      name += pattern.front();
      pattern.remove_prefix(1);
    }
  }
  return name;
}

int default_calls(const Settings& settings) {
  const Rules& rules = settings.rules;
  double per_key = 0;
  if (rules.workload == Workload::stock) {
    per_key = 1.5 * static_cast<double>(settings.initial) / mean_quantity(settings);
  } else if (rules.workload == Workload::limiter) {
    per_key = 3 * static_cast<double>(std::max(rules.limit, rules.burst));
  }
  const double calls = std::ceil(per_key * static_cast<double>(rules.keys.size()) / settings.clients);
  return static_cast<int>(std::clamp(calls, fewest_default_calls, most_default_calls));
}

Duration default_wait(const Rules& rules) {
  return std::chrono::ceil<std::chrono::milliseconds>(2 * rules.span());
}

Duration default_grant_within(const Rules& rules) { return rules.span() / 4; }

int client_count(const Written& written) {
  // Sweepers race only if several clients have time to sweep.
  const std::int64_t fewest = written.workload == Workload::queue ? 6 : written.permits + 2;
  return static_cast<int>(written.clients.value_or(std::max(defaults_of(written.mode).clients, fewest)));
}

std::int64_t trial_count(const Written& written, bool of_adapter) {
  if (written.mode == Mode::live) return 1;
  if (written.trials) return *written.trials;
  if (written.time_budget) return most_trials;
  if (written.exhaustive) return 250'000;
  return of_adapter ? 300 : 2'000;
}

double mean_quantity(const Settings& settings) {
  const auto& dealt = settings.quantities;
  if (dealt.empty()) return static_cast<double>(1 + settings.max_quantity) / 2;
  return std::accumulate(dealt.begin(), dealt.end(), 0.0) / static_cast<double>(dealt.size());
}

Settings settings_for(const Written& written, const std::string& recipe, const RecipeTraits& traits) {
  const ModeDefaults defaults = defaults_of(written.mode);
  Settings settings{
      .rules = {.workload = written.workload,
                .ttl = written.ttl.value_or(defaults.ttl),
                .verifies = traits.has(Op::verify),
                .simulated = written.mode == Mode::sim,
                .lease = written.lease.value_or(0s)},
      .mode = written.mode,
      .layout = written.layout,
      .clients = client_count(written),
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
      .prefix = written.prefix,
      .options = written.options,
  };
  switch (written.workload) {
    case Workload::lock:
      fill_lock(written, recipe, traits, settings);
      break;
    case Workload::stock:
      check_stock_functions(written, recipe, traits);
      fill_stock(written, traits, settings);
      break;
    case Workload::limiter:
      fill_limiter(written, recipe, traits, settings);
      break;
    case Workload::cas_register:
    case Workload::queue:
      settings.rules.keys = key_names(written, written.keys.value_or(1));
      break;
  }
  settings.key_choice = read_key_choice(written.table, std::ssize(settings.rules.keys));
  settings.calls = static_cast<int>(
      written.calls.value_or((written.exhaustive ? default_exhaustive_calls : default_calls)(settings)));
  return settings;
}

}  // namespace lockstep::scenario
