#include "scenario/written.hpp"

#include <cmath>

#include <fmt/format.h>

#include "base/text.hpp"
#include "scenario/layout.hpp"
#include "scenario/recipes.hpp"

namespace lockstep::scenario {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t largest_seed = (std::int64_t{1} << 53U) - 1;  // what JSON readers keep exact

constexpr std::size_t longest_list = 1'000;
constexpr std::size_t longest_text = 500;
constexpr int deepest_option = 16;

std::optional<std::int64_t> integer_at(const Value& table, std::string_view key, std::int64_t least,
                                       std::int64_t most) {
  const Value* value = table.find(key);
  return value == nullptr ? std::nullopt : std::optional(value->integer(least, most));
}

std::optional<Duration> duration_at(const Value& table, std::string_view key, Duration least, Duration most) {
  const Value* value = table.find(key);
  return value == nullptr ? std::nullopt : std::optional(value->duration(least, most));
}

// Recipes get these in milliseconds, and the checks must judge by the same number.
std::optional<Duration> whole_ms_at(const Value& table, std::string_view key, Duration least, Duration most) {
  const auto length = duration_at(table, key, least, most);
  if (length && *length % 1ms != 0ms) {
    const Value& value = table.needed(key);
    value.refuse("{} must be whole milliseconds, not {}", value.path, value.text());
  }
  return length;
}

std::optional<std::string> text_at(const Value& table, std::string_view key) {
  const Value* value = table.find(key);
  if (value == nullptr) return std::nullopt;
  if (value->text().size() > longest_text) {
    value->refuse("{} is longer than {} bytes", value->path, longest_text);
  }
  return value->text();
}

struct ToOption {
  const Value& value;
  int depth = 0;

  [[nodiscard]] Option inner(const Value& part) const {
    if (depth == deepest_option) part.refuse("options are nested over {} deep", deepest_option);
    return std::visit(ToOption{part, depth + 1}, part.data);
  }
  Option operator()(Value::Table table) const {
    // The order must not depend on whether a file, a flag or a replay gave the key.
    std::ranges::sort(table.members, {}, &Value::key);
    Option::Table options;
    for (const Value& member : table.members) {
      options.names.push_back(member.key);
      options.values.push_back(inner(member));
    }
    return {std::move(options)};
  }
  Option operator()(const Value::List& items) const {
    Option::List options;
    for (const Value& item : items) options.push_back(inner(item));
    return {std::move(options)};
  }
  Option operator()(double real) const {
    if (!std::isfinite(real)) value.refuse("{} must be a finite number", value.path);
    return {real};
  }
  Option operator()(const auto& scalar) const { return {scalar}; }
};

void refuse_stray_keys(const Value& root, const Value& table, const Workload& workload) {
  const std::string own(workload.name());
  auto known = top_level_keys();
  refuse_top_level_keys(table);
  for (const Value& member : root.members()) {
    if (member.key != own && find_workload(member.key) != nullptr) {
      member.refuse("[{}] is another workload's table; this scenario's is [{}]", member.key, own);
    }
    if (member.key != own && contains(keys_of(workload), member.key)) {
      member.refuse("\"{0}\" belongs in [{1}]; did you mean \"{1}.{0}\"?", member.key, own);
    }
  }
  known.push_back(own);
  root.allow_only(known);
  table.allow_only(keys_of(workload));
}

void read_vary(const Value& vary, Written& written) {
  if (!std::holds_alternative<Value::List>(vary.data)) {
    written.plan.vary = vary.boolean();
    return;
  }
  std::vector<std::string> known;
  for (const Variation* variation : sizes_of(*written.workload)) {
    if (variation->on_request) known.emplace_back(variation->name);
  }
  for (const Value& item : vary.items()) {
    if (!contains(known, item.text())) item.refuse_unknown("key to vary", item.text(), known);
    written.also_varied.push_back(item.text());
  }
}

void read_top_level(const Value& root, Written& written) {
  Settings& settings = written.plan.settings;
  if (const Value* mode = root.find("mode")) settings.mode = mode->choice<Mode>("mode");
  read_layout(root, written);
  text_at(root, "summary");  // only `lockstep list` shows it
  settings.prefix = text_at(root, "prefix").value_or(settings.prefix);
  written.plan.seed = static_cast<std::uint64_t>(integer_at(root, "seed", 0, largest_seed).value_or(1));
  written.trials = integer_at(root, "trials", 1, most_trials);
  written.clients = integer_at(root, "clients", 1, most_clients);
  written.calls = integer_at(root, "calls", 1, 2'000);
  read_pacing(root, settings);
  settings.think = duration_at(root, "think", 0s, longest_time);
  written.timeout = duration_at(root, "timeout", 1ms, longest_time);
  settings.settle = duration_at(root, "settle", 1ms, 10 * longest_time);
  if (const Value* options = root.find("options")) settings.options = read_options(*options);
  if (const Value* vary = root.find("vary")) read_vary(*vary, written);
  read_process_keys(root, written.plan);
}

void read_keys_and_times(const Value& table, Written& written) {
  Plan& plan = written.plan;
  plan.key_template =
      text_at(table, "key")
          .value_or(fmt::format("{}{}:{{n}}", default_tag(plan.settings.layout), written.workload->name()));
  if (plan.key_template.empty()) written.refuse("key", "the key template is empty");
  written.given.keys = integer_at(table, "keys", 1, most_keys);
  written.given.keys_per_call = integer_at(table, "keys_per_call", 1, 16);
  if (written.given.keys && written.given.keys_per_call.value_or(1) > *written.given.keys) {
    written.refuse("keys_per_call",
                   fmt::format("keys_per_call is {}, but keys is only {}",
                               written.given.keys_per_call.value_or(1), *written.given.keys));
  }

  written.ttl = whole_ms_at(table, "ttl", 1ms, longest_time / 2);
  plan.settings.rules.lease = duration_at(table, "lease", 1ms, longest_finite_lease).value_or(0s);
  written.given.wait = whole_ms_at(table, "wait", 0s, longest_time);
  plan.settings.hold = duration_at(table, "hold", 0s, longest_time);
  written.grant_within = duration_at(table, "grant_within", 1us, longest_time);
}

ParameterValue read_parameter(const Value& table, const ParameterSpec& spec) {
  const Value& value = table.needed(spec.name);
  const auto is = [&]<typename Type>(Type) { return std::holds_alternative<Type>(spec.fallback); };
  if (!spec.choices.empty()) return static_cast<std::int64_t>(value.choice(spec.name, spec.choices));
  if (is(bool())) return value.boolean();
  if (is(std::int64_t())) return value.integer(spec.least, spec.most);
  if (is(Duration()))
    return (spec.whole_ms ? whole_ms_at : duration_at)(table, spec.name, Duration(spec.least),
                                                       Duration(spec.most))
        .value();
  if (is(double())) {
    const double share = value.real();
    if (std::isnan(share) || share < 0 || share >= 1)
      value.refuse("{} must be at least 0 and below 1, not {}", value.path, share);
    return share;
  }
  std::vector<std::int64_t> list;
  for (const Value& item : value.items()) list.push_back(item.integer(spec.least, spec.most));
  if (list.empty() || list.size() > longest_list)
    value.refuse("{} must list from 1 to {} numbers", value.path, longest_list);
  return list;
}

void read_parameters(Written& written) {
  Value& table = written.table;
  const std::vector<ParameterSpec>& specs = written.workload->schema->parameters;
  for (const ParameterSpec& spec : specs) {
    const Value* value = table.find(spec.name);
    if (value == nullptr || spec.replaces.empty() || table.find(spec.replaces) == nullptr) continue;
    if (value->from_flag == table.has_from_flag(spec.replaces))
      value->refuse("give {} or {}, not both", spec.name, spec.replaces);
    // A flag has no other way to unset the file's.
    table.take(value->from_flag ? spec.replaces : spec.name);
  }
  for (const ParameterSpec& spec : specs) {
    if (table.find(spec.name) != nullptr)
      written.plan.settings.rules.parameters.slots.at(spec.slot) = read_parameter(table, spec);
  }
}

}  // namespace

void Written::refuse(std::string_view name, std::string_view cause) const {
  const Value* value = table.find(name);
  (value == nullptr ? table : *value).refuse(cause);
}

Written read_written(const Value& root, const Workload& workload) {
  Written written{.workload = &workload};
  const std::string own(written.workload->name());
  written.table = root.find(own) == nullptr ? root.child(own) : root.needed(own);
  refuse_stray_keys(root, written.table, *written.workload);
  read_top_level(root, written);
  read_keys_and_times(written.table, written);
  read_parameters(written);
  return written;
}

Option read_options(const Value& table) { return ToOption{table}(Value::Table{table.members()}); }

void refuse_top_level_keys(const Value& table) {
  const auto top_level = top_level_keys();
  for (const Value& member : table.members()) {
    // These are tables of their own, and also the names of a check and of a recipe.
    if (!contains(top_level, member.key) || contains(name_list("verify", "service", "servers"), member.key))
      continue;
    if (const Workload* workload = find_workload(table.key);
        member.key == "rate" && workload != nullptr && !workload->rate_advice.empty())
      member.refuse("{}; the top-level key \"rate\" paces the clients", workload->rate_advice);
    member.refuse(
        "\"{}\" is a top-level key; {}", member.key,
        member.from_flag ? fmt::format("drop the \"{}.\"", table.path) : "move it above the first [table]");
  }
}

std::vector<std::string> top_level_keys() {
  return {"workload",       "summary",
          "recipes",        "faults",
          "require",        "mode",
          "topology",       "nodes",
          "seed",           "clients",
          "trials",         "calls",
          "duration",       "think",
          "timeout",        "settle",
          "prefix",         "tolerate",
          "options",        "expect",
          "regressions",    "rate",
          "warmup",         "gates",
          "compare",        "clients_per_process",
          "sweep",          "min_iterations",
          "min_injections", "vary",
          "service",        "servers",
          "verify"};
}

std::vector<std::string> keys_of(const Workload& workload) {
  std::vector<std::string> keys = {"key",           "keys",     "ttl",      "key_choice",
                                   "zipf_exponent", "hot_keys", "hot_share"};
  keys.insert(keys.end(), workload.shared_keys.begin(), workload.shared_keys.end());
  for (const ParameterSpec& spec : workload.schema->parameters) {
    if (spec.in_scenario) keys.emplace_back(spec.name);
  }
  return keys;
}

}  // namespace lockstep::scenario
